deepwell_test(potential
  SOURCES batch_builder_test.cpp dpa4_test.cpp heads_test.cpp model_test.cpp physics_test.cpp
          sphere_test.cpp
  LINK deepwell::potential)
