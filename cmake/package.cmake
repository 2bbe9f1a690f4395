# Installs what find_package(deepwell) reads.

include(CMakePackageConfigHelpers)

set(destination lib/cmake/deepwell)
cmake_path(CONVERT "$ENV{CMAKE_PREFIX_PATH}" TO_CMAKE_PATH_LIST dependency_prefixes)
list(PREPEND dependency_prefixes ${CMAKE_PREFIX_PATH})
configure_package_config_file(cmake/deepwellConfig.cmake.in package/deepwellConfig.cmake
                              INSTALL_DESTINATION ${destination})
write_basic_package_version_file(package/deepwellConfigVersion.cmake COMPATIBILITY SameMinorVersion)

install(FILES ${PROJECT_BINARY_DIR}/package/deepwellConfig.cmake
              ${PROJECT_BINARY_DIR}/package/deepwellConfigVersion.cmake
              cmake/dependencies.cmake cmake/lmdb.cmake
        DESTINATION ${destination} COMPONENT development)
foreach(part c framework)
  install(EXPORT ${part} NAMESPACE deepwell:: DESTINATION ${destination} COMPONENT development)
endforeach()
