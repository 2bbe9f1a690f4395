deepwell_test(runtime SOURCES kernels_test.cpp pairs_test.cpp program_test.cpp tables_test.cpp
              LINK deepwell::runtime hwy::hwy)
