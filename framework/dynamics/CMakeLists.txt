deepwell_layer(dynamics
  SOURCES dynamics.cpp relaxation.cpp simulation.cpp skin_list.cpp structure.cpp
  USES potential
  PRIVATE Eigen3::Eigen)
