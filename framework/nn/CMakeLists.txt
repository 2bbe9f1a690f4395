deepwell_layer(nn
  SOURCES activation.cpp initializer.cpp mlp.cpp module.cpp normalization.cpp serialization.cpp
  USES graph)
