deepwell_layer(potential
  SOURCES batch.cpp
          batch_builder.cpp
          domain_evaluator.cpp
          deviation.cpp
          edges.cpp
          evaluator.cpp
          list_builder.cpp
          lora_policy.cpp
          model.cpp
          neighbor_rule.cpp
          output.cpp
          type_masks.cpp

          atomic/atomic_model.cpp
          atomic/combination.cpp
          atomic/frozen.cpp
          atomic/linear.cpp
          atomic/pair_spline.cpp
          atomic/pair_table.cpp
          atomic/short_range.cpp
          atomic/spin.cpp
          atomic/standard.cpp

          descriptor/curve_family.cpp
          descriptor/descriptor.cpp
          descriptor/dpa1.cpp
          descriptor/dpa2.cpp
          descriptor/dpa3.cpp
          descriptor/embedded_types.cpp
          descriptor/environment.cpp
          descriptor/hybrid.cpp
          descriptor/message_passing.cpp
          descriptor/moments.cpp
          descriptor/pair_attention.cpp
          descriptor/repflow.cpp
          descriptor/repformer.cpp
          descriptor/three_body.cpp
          descriptor/two_body.cpp
          descriptor/type_embedding.cpp
          descriptor/typed.cpp
          descriptor/typed_embedded.cpp

          descriptor/dpa4/atom_networks.cpp
          descriptor/dpa4/convolution.cpp
          descriptor/dpa4/edge_networks.cpp
          descriptor/dpa4/embedding.cpp
          descriptor/dpa4/grid.cpp
          descriptor/dpa4/layers.cpp
          descriptor/dpa4/network.cpp
          descriptor/dpa4/settings.cpp
          descriptor/dpa4/sphere.cpp
          descriptor/dpa4/wigner.cpp

          fitting/energy.cpp
          fitting/fitting.cpp
          fitting/gated.cpp
          fitting/invariant.cpp
          fitting/tensor.cpp
  USES nn runtime atoms)

if(NOT EMSCRIPTEN)
  target_sources(deepwell_potential PRIVATE cuda/search.cpp)
  deepwell_embed(deepwell_potential cuda/records.inc cuda/search.cuh)
endif()
