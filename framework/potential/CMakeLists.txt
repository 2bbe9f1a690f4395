deepwell_layer(potential
  SOURCES batch.cpp
          batch_builder.cpp
          edges.cpp
          evaluator.cpp
          list_builder.cpp
          model.cpp
          neighbor_rule.cpp
          type_masks.cpp

          atomic/atomic_model.cpp
          atomic/standard.cpp

          descriptor/descriptor.cpp
          descriptor/environment.cpp
          descriptor/typed.cpp

          fitting/energy.cpp
          fitting/fitting.cpp
  USES nn runtime atoms)
