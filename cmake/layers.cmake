# Compiler settings, and the function that declares one layer of the architecture.

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME runtime) # The other one is "development".
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Without errno and traps, loops over sqrt and comparisons vectorise. No result changes.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -fno-math-errno
                    -fno-trapping-math)
# GCC sees uninitialised values in the standard library and Asio, once enough of them is inlined.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
if(DEEPWELL_WERROR)
  add_compile_options(-Werror)
endif()
if(DEEPWELL_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()
if(DEEPWELL_RACES)
  # GCC warns of Asio's fences, which only add to the order that its mutexes give.
  add_compile_options(-fsanitize=thread $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
  add_link_options(-fsanitize=thread)
endif()

# deepwell_layer(NAME SOURCES ... [USES layers...] [PUBLIC libraries...] [PRIVATE libraries...])
#
# Declares deepwell::NAME from the current folder. Its headers are included as
# "deepwell/NAME/file.h" and are visible only to targets that link it, so an include that goes
# against the order of the layers does not compile. The framework's layers are installed.
function(deepwell_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "SOURCES;USES;PUBLIC;PRIVATE")
  set(headers ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${headers}/deepwell)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${headers}/deepwell/${name} SYMBOLIC)
  list(TRANSFORM layer_USES PREPEND deepwell::)

  add_library(deepwell_${name} STATIC ${layer_SOURCES})
  add_library(deepwell::${name} ALIAS deepwell_${name})
  target_compile_features(deepwell_${name} PUBLIC cxx_std_20)
  target_include_directories(deepwell_${name} PUBLIC $<BUILD_INTERFACE:${headers}>)
  target_link_libraries(deepwell_${name} PUBLIC ${layer_USES} ${layer_PUBLIC}
                        PRIVATE ${layer_PRIVATE})

  cmake_path(RELATIVE_PATH CMAKE_CURRENT_SOURCE_DIR BASE_DIRECTORY ${PROJECT_SOURCE_DIR}
             OUTPUT_VARIABLE folder)
  if(folder MATCHES "^framework/")
    set_target_properties(deepwell_${name} PROPERTIES EXPORT_NAME ${name})
    install(TARGETS deepwell_${name} EXPORT framework
            ARCHIVE DESTINATION lib COMPONENT development INCLUDES DESTINATION include)
    install(DIRECTORY ./ DESTINATION include/deepwell/${name} COMPONENT development
            FILES_MATCHING PATTERN *.h)
  endif()
endfunction()
