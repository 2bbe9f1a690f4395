deepwell_test(reference SOURCES models_test.cpp LINK deepwell::formats deepwell::datasets)
