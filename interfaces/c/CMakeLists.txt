add_library(deepwell_c SHARED boundary.cpp committee.cpp evaluation.cpp model.cpp)
add_library(deepwell::c ALIAS deepwell_c)
target_include_directories(deepwell_c PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_compile_definitions(deepwell_c PRIVATE DEEPWELL_VERSION="${PROJECT_VERSION}")
target_link_libraries(deepwell_c PRIVATE deepwell::formats)
deepwell_guest(deepwell_c EXPORTS exports.map)
set_target_properties(deepwell_c PROPERTIES
  OUTPUT_NAME deepwell
  EXPORT_NAME c
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  INSTALL_RPATH_USE_LINK_PATH ON)

install(TARGETS deepwell_c EXPORT c LIBRARY DESTINATION lib NAMELINK_COMPONENT development)
install(FILES include/deepwell.h DESTINATION include COMPONENT development)
