deepwell_layer(atoms SOURCES cell.cpp USES base PRIVATE Eigen3::Eigen)
