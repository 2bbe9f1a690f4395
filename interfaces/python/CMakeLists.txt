# The package is a folder with bin/ and lib/ inside it: install the component "runtime" into one
# named deepwell.

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir COMMAND_ERROR_IS_FATAL ANY
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(deepwell_python NB_SUPPRESS_WARNINGS native.cpp)
target_link_libraries(deepwell_python PRIVATE deepwell::c)
deepwell_guest(deepwell_python)
set_target_properties(deepwell_python PROPERTIES OUTPUT_NAME _native INSTALL_RPATH $ORIGIN/lib)
# nanobind's own sources are neither ours to lint nor written to be compiled as one.
set_target_properties(nanobind-static PROPERTIES EXPORT_COMPILE_COMMANDS OFF UNITY_BUILD OFF)

install(TARGETS deepwell_python DESTINATION .)
install(DIRECTORY deepwell/ DESTINATION . PATTERN __pycache__ EXCLUDE)

if(SKBUILD) # A wheel may ask no more of the system's C++ runtime than manylinux does.
  foreach(program deepwell deepwell_mpi)
    target_link_options(${program} PRIVATE -static-libstdc++ LINKER:--exclude-libs,libstdc++.a)
  endforeach()
endif()
