deepwell_layer(graph
  SOURCES array.cpp dtype.cpp elementwise.cpp grad.cpp graph.cpp host_map.cpp indexing.cpp layout.cpp
          leaves.cpp orthonormal.cpp pairs.cpp products.cpp projections.cpp reductions.cpp
          rewrite.cpp scalar_function.cpp scope.cpp shape.cpp simplify.cpp special.cpp tables.cpp
          tensor.cpp
  USES base
  PRIVATE Eigen3::Eigen)
