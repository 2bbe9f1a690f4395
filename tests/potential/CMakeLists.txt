deepwell_test(potential
  SOURCES atomic_models_test.cpp batch_builder_test.cpp domain_test.cpp dpa4_test.cpp heads_test.cpp
          model_test.cpp physics_test.cpp sphere_test.cpp spin_test.cpp
  LINK deepwell::potential)
