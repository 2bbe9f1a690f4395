deepwell_layer(base
  SOURCES files.cpp log.cpp random.cpp threads.cpp
  PUBLIC fmt::fmt
  PRIVATE Threads::Threads)
