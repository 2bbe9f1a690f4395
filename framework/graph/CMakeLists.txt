deepwell_layer(graph
  SOURCES array.cpp dtype.cpp elementwise.cpp grad.cpp graph.cpp indexing.cpp layout.cpp
          leaves.cpp products.cpp reductions.cpp rewrite.cpp shape.cpp simplify.cpp tables.cpp
          tensor.cpp
  USES base
  PRIVATE Eigen3::Eigen)
