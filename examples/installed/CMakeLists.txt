# A project of its own, on an installed Deepwell:
#
#     cmake -S examples/installed -B /some/where -DCMAKE_PREFIX_PATH=/where/deepwell/is

cmake_minimum_required(VERSION 3.25)
project(uses_deepwell LANGUAGES C CXX)

find_package(deepwell 0.1 REQUIRED)

add_executable(energy_in_c energy.c)
target_link_libraries(energy_in_c PRIVATE deepwell::c)

add_executable(energy_in_cpp energy.cpp)
target_link_libraries(energy_in_cpp PRIVATE deepwell::formats)
