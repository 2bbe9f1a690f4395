# deepwell_guest(TARGET [EXPORTS VERSION_SCRIPT])
#
# For a library that is loaded into another program, whose C++ runtime may be older than ours. It
# gets a private copy of the runtime, and exports nothing that could clash with its host. It is
# never unloaded, since its threads may still be running.
function(deepwell_guest target)
  cmake_parse_arguments(PARSE_ARGV 1 guest "" EXPORTS "")
  target_link_options(${target} PRIVATE -static-libstdc++ LINKER:--exclude-libs,ALL
                      LINKER:-z,nodelete)
  if(guest_EXPORTS)
    target_link_options(${target} PRIVATE
                        LINKER:--version-script,${CMAKE_CURRENT_SOURCE_DIR}/${guest_EXPORTS})
  endif()
endfunction()

set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_subdirectory(c)
if(DEEPWELL_LAMMPS)
  add_subdirectory(lammps)
endif()
if(DEEPWELL_PYTHON)
  add_subdirectory(python)
endif()
