deepwell_layer(nn
  SOURCES activation.cpp graph_module.cpp hooks.cpp initializer.cpp mlp.cpp module.cpp
          normalization.cpp serialization.cpp tuning.cpp
  USES runtime)
