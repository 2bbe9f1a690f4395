find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

deepwell_layer(formats
  SOURCES checkpoints.cpp config_file.cpp dw_file.cpp learning_curve.cpp model_file.cpp
          deepmd/dp_file.cpp deepmd/import.cpp deepmd/tree.cpp
  USES train
  PRIVATE HighFive::HighFive yaml-cpp::yaml-cpp)
target_include_directories(deepwell_formats SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
