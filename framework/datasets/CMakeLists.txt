deepwell_layer(datasets
  SOURCES checks.cpp deepmd.cpp fields.cpp folder.cpp hdf5.cpp lmdb.cpp npy.cpp
          packed.cpp systems.cpp text.cpp writing.cpp xyz.cpp xyz_comment.cpp xyz_labels.cpp
          xyz_writer.cpp
  USES atoms
  PRIVATE FastFloat::fast_float HighFive::HighFive lmdb::lmdb msgpack-c)
