deepwell_layer(formats SOURCES dw_file.cpp dw_model.cpp json_text.cpp USES train)
target_include_directories(deepwell_formats SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
if(EMSCRIPTEN) # The browser reads .dw alone.
  return()
endif()

add_subdirectory(tensorflow)

target_sources(deepwell_formats PRIVATE
  adapter.cpp checkpoints.cpp config_file.cpp learning_curve.cpp model_file.cpp nested_lists.cpp
  yaml_writer.cpp

  deepmd/convert.cpp deepmd/dp_file.cpp deepmd/kinds.cpp deepmd/layers.cpp
  deepmd/module_settings.cpp deepmd/part.cpp deepmd/spin.cpp deepmd/torch_file.cpp
  deepmd/torch_settings.cpp deepmd/tree.cpp

  deepmd/kinds/combinations.cpp deepmd/kinds/dpa4.cpp deepmd/kinds/dpa4_tables.cpp
  deepmd/kinds/embedded.cpp deepmd/kinds/fittings.cpp deepmd/kinds/hybrid.cpp
  deepmd/kinds/message_passing.cpp deepmd/kinds/models.cpp deepmd/kinds/typed.cpp

  torch/archive.cpp torch/elements.cpp torch/numpy.cpp torch/pickle.cpp torch/saved_file.cpp)
target_link_libraries(deepwell_formats PUBLIC deepwell::tensorflow
                      PRIVATE HighFive::HighFive libzip::zip yaml-cpp::yaml-cpp)
