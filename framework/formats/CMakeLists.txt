find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

add_subdirectory(tensorflow)

deepwell_layer(formats
  SOURCES adapter.cpp checkpoints.cpp config_file.cpp dw_file.cpp learning_curve.cpp model_file.cpp
          nested_lists.cpp yaml_writer.cpp
          deepmd/convert.cpp deepmd/dp_file.cpp deepmd/kinds.cpp deepmd/layers.cpp deepmd/part.cpp
          deepmd/torch_file.cpp deepmd/tree.cpp

          deepmd/kinds/dpa4.cpp deepmd/kinds/dpa4_tables.cpp

          deepmd/kinds/fittings.cpp

          deepmd/module_settings.cpp deepmd/spin.cpp deepmd/torch_settings.cpp
          deepmd/kinds/combinations.cpp deepmd/kinds/models.cpp

          deepmd/kinds/embedded.cpp
          deepmd/kinds/hybrid.cpp
          deepmd/kinds/message_passing.cpp
          deepmd/kinds/typed.cpp

          torch/archive.cpp torch/elements.cpp torch/numpy.cpp torch/pickle.cpp torch/saved_file.cpp
  USES train tensorflow
  PRIVATE HighFive::HighFive libzip::zip yaml-cpp::yaml-cpp)
target_include_directories(deepwell_formats SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
