deepwell_test(dynamics SOURCES dynamics_test.cpp structure_test.cpp LINK deepwell::dynamics)
