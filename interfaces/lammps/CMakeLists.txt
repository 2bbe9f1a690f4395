# DEEPWELL_LAMMPS is an installed LAMMPS, such as the folder of its Python wheel, or its source.
file(GLOB installed_version ${DEEPWELL_LAMMPS}/cmake/LAMMPS/LAMMPSConfigVersion.cmake
                            ${DEEPWELL_LAMMPS}/lib*/cmake/LAMMPS/LAMMPSConfigVersion.cmake)
if(installed_version AND EXISTS ${DEEPWELL_LAMMPS}/include/lammps/pair.h)
  set(headers ${DEEPWELL_LAMMPS}/include/lammps)
  include(${installed_version})
  string(REPLACE . ";" date ${PACKAGE_VERSION})
  list(POP_FRONT date year month day)
elseif(EXISTS ${DEEPWELL_LAMMPS}/src/version.h)
  set(headers ${DEEPWELL_LAMMPS}/src)
  file(READ ${headers}/version.h version)
  string(REGEX MATCH "\"([0-9]+) ([A-Z][a-z][a-z])[a-z]* ([0-9]+)\"" version "${version}")
  set(months none Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec)
  list(FIND months ${CMAKE_MATCH_2} month)
  set(day ${CMAKE_MATCH_1})
  set(year ${CMAKE_MATCH_3})
else()
  message(FATAL_ERROR "${DEEPWELL_LAMMPS} has neither include/lammps/pair.h nor src/version.h")
endif()
math(EXPR release "${year} * 10000 + ${month} * 100 + ${day}")

set(DEEPWELL_LAMMPS_SIZES SMALLBIG CACHE STRING "The LAMMPS_SIZES of that LAMMPS")
string(TOUPPER ${DEEPWELL_LAMMPS_SIZES} sizes)
add_compile_definitions(LAMMPS_${sizes})
include_directories(opaque_mpi)
include_directories(SYSTEM ${headers})

# Neither links LAMMPS: they take its symbols from the program that loads them.
add_library(deepwell_lammps MODULE committee.cpp deviation_file.cpp ghosts.cpp local_atoms.cpp
            pair_style.cpp parameters.cpp potential.cpp settings.cpp)
target_link_libraries(deepwell_lammps PRIVATE deepwell::c)
deepwell_guest(deepwell_lammps EXPORTS exports.map)
set_target_properties(deepwell_lammps PROPERTIES INSTALL_RPATH $ORIGIN)
install(TARGETS deepwell_lammps DESTINATION lib)

add_library(deepwellplugin MODULE plugin.cpp)
add_dependencies(deepwellplugin deepwell_lammps)
target_compile_definitions(deepwellplugin PRIVATE DEEPWELL_LAMMPS_RELEASE=${release}
  DEEPWELL_PAIR_MODULE="$<TARGET_FILE_NAME:deepwell_lammps>")
target_link_libraries(deepwellplugin PRIVATE ${CMAKE_DL_LIBS})
deepwell_guest(deepwellplugin EXPORTS exports.map)
set_target_properties(deepwellplugin PROPERTIES
  PREFIX ""
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/lammps
  BUILD_RPATH $ORIGIN/..
  INSTALL_RPATH $ORIGIN/..)
install(TARGETS deepwellplugin DESTINATION lib/lammps)
