deepwell_layer(base
  SOURCES allowance.cpp files.cpp log.cpp options.cpp random.cpp text.cpp threads.cpp
  PUBLIC fmt::fmt nlohmann_json::nlohmann_json
  PRIVATE FastFloat::fast_float Threads::Threads)
if(NOT EMSCRIPTEN) # A page shares no files.
  target_sources(deepwell_base PRIVATE file_lock.cpp host.cpp)
endif()
