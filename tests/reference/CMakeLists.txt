deepwell_test(reference SOURCES models_test.cpp tensorflow_test.cpp LINK deepwell::formats deepwell::datasets)
