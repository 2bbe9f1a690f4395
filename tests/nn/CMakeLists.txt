deepwell_test(nn SOURCES layers_test.cpp module_test.cpp LINK deepwell::nn deepwell::runtime)
