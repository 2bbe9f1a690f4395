# What the framework links. The installed package finds the same for its users.

include(${CMAKE_CURRENT_LIST_DIR}/lmdb.cmake)

find_package(Eigen3 REQUIRED NO_MODULE)
find_package(FastFloat 8 REQUIRED)
find_package(fmt REQUIRED)
find_package(HDF5 REQUIRED COMPONENTS C)
find_package(HighFive REQUIRED)
find_package(hwy REQUIRED)
find_package(libzip REQUIRED)
find_package(msgpack-c REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Protobuf CONFIG REQUIRED)
find_package(Threads REQUIRED)
find_package(yaml-cpp REQUIRED)
