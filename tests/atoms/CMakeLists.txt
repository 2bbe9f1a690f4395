deepwell_test(atoms
  SOURCES elements_test.cpp neighbor_statistics_test.cpp neighbors_test.cpp refusals_test.cpp
  LINK deepwell::atoms Eigen3::Eigen)
