#pragma once

#include <memory>

#include "deepwell/nn/module.h"
#include "deepwell/nn/registry.h"
#include "deepwell/potential/edges.h"
#include "deepwell/potential/lora_policy.h"

namespace deepwell {

struct Description {
  /// [atom, width]: numbers that rotating, moving or renumbering the atoms does not change.
  Tensor scalars;
  /// [atom, 3, channel]: vectors that turn with the atoms. Undefined if the descriptor has none.
  Tensor vectors;
};

/// Describes each atom's surroundings.
class Descriptor : public Module {
 public:
  /// The neighbours are those of widest_rule() for its settings, or of a wider cutoff.
  virtual Description operator()(const Neighborhood& neighbors) const = 0;
  /// The same for one from build_with_types(). `types` is the model's embedding, [type, width].
  virtual Description with_types(const Neighborhood& neighbors, const Tensor& /*types*/) const {
    return (*this)(neighbors);
  }

  /// Sets the statistics of a new model.
  virtual void calibrate(const Neighborhood& neighbors, Survey survey) = 0;

  /// Whether renumbering the atoms can change the result, with the statistics that it has now.
  virtual bool depends_on_atom_order() const { return false; }
  /// Whether the two atoms of an edge share its virial equally. See atom_virials().
  virtual bool shares_virials() const { return false; }
};

struct DescriptorSettings {
  virtual ~DescriptorSettings() = default;
  virtual void declare(Options& options) = 0;

  /// Its neighbour lists.
  virtual std::vector<Reach*> reaches() = 0;
  virtual std::vector<ModelInput> inputs() const { return {}; }
  virtual LoraPolicy lora_policy() const { return adapt_matrices; }
  /// Whether it embeds the types, so that they share their slots and one fitting network.
  bool mixes_types();

  virtual std::unique_ptr<Descriptor> build(const Types& types) const = 0;
  /// For a model that has a type embedding of its own, of that width. By default it is refused.
  virtual std::unique_ptr<Descriptor> build_with_types(const Types& types,
                                                       std::int64_t width) const;
  /// Whether it can be built only so.
  virtual bool needs_type_embedding() const { return false; }

  static Registry<DescriptorSettings>& registry();
};

}  // namespace deepwell
