#pragma once

#include "deepwell/potential/descriptor/repformer.h"
#include "deepwell/potential/descriptor/three_body.h"
#include "deepwell/potential/descriptor/two_body.h"

namespace deepwell {

/// What gives the atoms their first features.
struct RepinitSettings {
  TwoBodySettings two_body{.embedding = {.network = {.neuron = {25, 50, 100}}},
                           .axis_neuron = 16,
                           .attention = {.attn_layer = 0}};
  bool use_three_body = false;
  Integers three_body_neuron{2, 4, 8};
  Reach three_body{.slots = Reach::Slots::nearest, .sel = 40, .rcut = 4};

  void declare(Options& options);
};

/// DPA-2 (Zhang et al., npj Computational Materials 2024).
struct Dpa2Settings final : EmbeddedTypesSettings {
  RepinitSettings repinit;
  RepformerSettings repformer;
  bool smooth = true;
  bool add_tebd_to_repinit_out = false;

  void declare(Options& options) override;
  std::vector<Reach*> reaches() override;
  std::unique_ptr<Descriptor> build(const Types& types) const override;
};

}  // namespace deepwell
