deepwell_layer(potential
  SOURCES batch.cpp batch_builder.cpp evaluator.cpp model.cpp type_masks.cpp
          descriptor/descriptor.cpp descriptor/environment.cpp descriptor/se_e2_a.cpp
          fitting/energy_fitting.cpp
  USES nn runtime atoms)
