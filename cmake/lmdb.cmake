# Declares lmdb::lmdb, for which the library installs no CMake package.

find_path(LMDB_INCLUDE_DIR lmdb.h REQUIRED)
find_library(LMDB_LIBRARY lmdb REQUIRED)
if(NOT TARGET lmdb::lmdb)
  add_library(lmdb::lmdb SHARED IMPORTED)
  # Some builds have no soname, and linking one of those by its path would record the path.
  set_target_properties(lmdb::lmdb PROPERTIES IMPORTED_LOCATION ${LMDB_LIBRARY}
                        IMPORTED_NO_SONAME ON INTERFACE_INCLUDE_DIRECTORIES ${LMDB_INCLUDE_DIR})
endif()
