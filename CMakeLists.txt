cmake_minimum_required(VERSION 3.25)
project(deepwell VERSION 0.1.0 LANGUAGES C CXX) # FindHDF5 needs C.

option(DEEPWELL_TESTS "Build the tests and examples" ${PROJECT_IS_TOP_LEVEL})
option(DEEPWELL_WERROR "Treat compiler warnings as errors" OFF)
option(DEEPWELL_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(DEEPWELL_PYTHON "Build the Python package" OFF)
set(DEEPWELL_LAMMPS "" CACHE PATH "The LAMMPS, installed or as source, to build the plugin for")

include(cmake/layers.cmake)
include(cmake/unity.cmake)
include(cmake/dependencies.cmake)

add_subdirectory(framework)
add_subdirectory(distributed)
add_subdirectory(cli)
add_subdirectory(interfaces)
include(cmake/package.cmake)

if(DEEPWELL_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples/framework)
endif()
