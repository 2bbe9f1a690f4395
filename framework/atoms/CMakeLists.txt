deepwell_layer(atoms
  SOURCES cell.cpp domain.cpp elements.cpp image_grid.cpp images.cpp lattice.cpp neighbor_statistics.cpp
          neighbors.cpp virtual_atoms.cpp
  USES base
  PRIVATE Eigen3::Eigen)
