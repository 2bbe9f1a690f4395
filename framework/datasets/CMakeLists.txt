deepwell_layer(datasets
  SOURCES checks.cpp fields.cpp lines.cpp text.cpp type_maps.cpp xyz.cpp xyz_comment.cpp
          xyz_labels.cpp xyz_writer.cpp
  USES atoms
  PRIVATE FastFloat::fast_float)
if(EMSCRIPTEN) # The browser reads XYZ alone.
  return()
endif()

target_sources(deepwell_datasets PRIVATE
  deepmd.cpp folder.cpp hdf5.cpp lmdb.cpp npy.cpp packed.cpp systems.cpp writing.cpp)
target_link_libraries(deepwell_datasets PRIVATE HighFive::HighFive lmdb::lmdb msgpack-c)
