deepwell_layer(nn
  SOURCES activation.cpp mlp.cpp module.cpp serialization.cpp
  USES graph)
