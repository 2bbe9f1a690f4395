# What dependencies.cmake finds, for WebAssembly: there, the libraries are their headers alone.

set(DEEPWELL_HEADERS "" CACHE PATH "Has eigen3, fast_float, fmt, hwy, nlohmann and xxhash.h")
set(DEEPWELL_SITE ${PROJECT_BINARY_DIR}/site CACHE PATH "Where the page goes")
# A site needs both builds. Objects for threads do link without them, but LLVM 19 then misplaces
# their thread-local variables.
option(DEEPWELL_WEB_THREADS "Build the core that has threads, and not the rest of the page" OFF)

# The compiler must not see the native system's headers, which may lie beside these.
set(borrowed ${PROJECT_BINARY_DIR}/borrowed)
file(MAKE_DIRECTORY ${borrowed})
foreach(name eigen3/Eigen fast_float fmt hwy nlohmann xxhash.h)
  cmake_path(GET name FILENAME link)
  file(CREATE_LINK ${DEEPWELL_HEADERS}/${name} ${borrowed}/${link} SYMBOLIC)
endforeach()
include_directories(SYSTEM ${borrowed})
set(XXHASH_INCLUDE_DIR ${borrowed})

foreach(library Eigen3::Eigen FastFloat::fast_float fmt::fmt hwy::hwy nlohmann_json::nlohmann_json
                Threads::Threads)
  add_library(${library} INTERFACE IMPORTED)
endforeach()
add_compile_definitions(FMT_HEADER_ONLY HWY_COMPILE_ONLY_STATIC)

add_compile_options(-msimd128 -fwasm-exceptions)
add_link_options(-fwasm-exceptions)
if(DEEPWELL_WEB_THREADS)
  add_compile_options(-pthread)
  add_link_options(-pthread)
endif()
