deepwell_test(runtime
  SOURCES fusion_test.cpp kernels_test.cpp pairs_test.cpp program_test.cpp tables_test.cpp
  LINK deepwell::runtime)
