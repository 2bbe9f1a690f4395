cmake_minimum_required(VERSION 3.25)
project(deepwell VERSION 0.1.0 LANGUAGES C CXX) # FindHDF5 needs C.

option(DEEPWELL_TESTS "Build the tests and examples" ${PROJECT_IS_TOP_LEVEL})
option(DEEPWELL_WERROR "Treat compiler warnings as errors" OFF)
option(DEEPWELL_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

include(cmake/layers.cmake)
include(cmake/unity.cmake)
include(cmake/lmdb.cmake)

find_package(Eigen3 REQUIRED NO_MODULE)
find_package(fmt REQUIRED)
find_package(HDF5 REQUIRED COMPONENTS C)
find_package(HighFive REQUIRED)
find_package(hwy REQUIRED)
find_package(libzip REQUIRED)
find_package(msgpack-c REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)
find_package(yaml-cpp REQUIRED)

add_subdirectory(framework)
add_subdirectory(distributed)
add_subdirectory(cli)

if(DEEPWELL_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples/framework)
endif()
