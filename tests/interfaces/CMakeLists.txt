# The tests of Python, ASE, LAMMPS and i-PI are pytest's: see `./run interfaces`.
deepwell_test(interfaces SOURCES c_test.cpp package_test.cpp LINK deepwell::c deepwell::formats)
add_dependencies(interfaces_tests deepwell deepwell_datasets)
target_compile_definitions(interfaces_tests PRIVATE
  DEEPWELL_BINARY_DIR="${PROJECT_BINARY_DIR}" DEEPWELL_CMAKE="${CMAKE_COMMAND}"
  DEEPWELL_GENERATOR="${CMAKE_GENERATOR}" DEEPWELL_MAKE="${CMAKE_MAKE_PROGRAM}"
  DEEPWELL_CC="${CMAKE_C_COMPILER}" DEEPWELL_CXX="${CMAKE_CXX_COMPILER}")
