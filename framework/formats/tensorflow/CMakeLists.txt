# The schema is compiled while configuring, so that tools which do not build find its header.
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
set(schema ${CMAKE_CURRENT_SOURCE_DIR}/graph_def.proto)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${schema})
get_target_property(protoc protobuf::protoc LOCATION)
file(MAKE_DIRECTORY ${generated}/new)
execute_process(COMMAND ${protoc} --cpp_out=${generated}/new -I${CMAKE_CURRENT_SOURCE_DIR} ${schema}
                        --descriptor_set_out=${generated}/new/descriptors
                COMMAND_ERROR_IS_FATAL ANY)
file(READ ${generated}/new/descriptors bytes HEX)
string(REGEX REPLACE "(..)" "0x\\1," bytes ${bytes})
file(WRITE ${generated}/new/descriptors.inc "${bytes}\n")
foreach(file descriptors.inc graph_def.pb.h graph_def.pb.cc)
  file(COPY_FILE ${generated}/new/${file} ${generated}/${file} ONLY_IF_DIFFERENT)
endforeach()
set_source_files_properties(${generated}/graph_def.pb.cc PROPERTIES
  COMPILE_OPTIONS -w SKIP_UNITY_BUILD_INCLUSION ON)

deepwell_layer(tensorflow
  SOURCES extents.cpp graph_def.cpp import.cpp operations.cpp parse.cpp
          ${generated}/graph_def.pb.cc

          operations/arithmetic.cpp operations/axes.cpp operations/indexing.cpp
          operations/layout.cpp operations/products.cpp operations/reductions.cpp
          operations/slicing.cpp operations/sources.cpp

          potentials/attention.cpp potentials/descriptors.cpp potentials/environment.cpp
          potentials/frozen_graph.cpp potentials/heads.cpp potentials/networks.cpp
          potentials/probe.cpp potentials/rebuild.cpp potentials/tables.cpp
  USES potential
  PRIVATE protobuf::libprotobuf)
target_include_directories(deepwell_tensorflow SYSTEM PRIVATE ${generated})
