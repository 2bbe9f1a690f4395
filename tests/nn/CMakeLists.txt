deepwell_test(nn SOURCES hooks_test.cpp layers_test.cpp module_test.cpp LINK deepwell::nn)
