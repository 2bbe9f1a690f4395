deepwell_test(datasets
  SOURCES deepmd_test.cpp fields_test.cpp hdf5_test.cpp lmdb_test.cpp npy_test.cpp
          real_data_test.cpp systems_test.cpp writing_test.cpp xyz_test.cpp
  LINK deepwell::datasets HighFive::HighFive lmdb::lmdb nlohmann_json::nlohmann_json)
