deepwell_test(potential SOURCES batch_builder_test.cpp physics_test.cpp LINK deepwell::potential)
