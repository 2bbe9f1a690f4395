#pragma once

#include "deepwell/potential/atomic/atomic_model.h"
#include "deepwell/potential/batch_builder.h"

namespace deepwell {

constexpr std::int64_t kMaxTypes = 1024;

class Model;

struct ModelSettings {
  std::vector<std::string> type_map;
  Choice<AtomicSettings> atomic{"standard"};
  std::vector<Integers> pair_exclude_types;
  Integers atom_exclude_types;
  bool truncate_neighbors = false;
  std::vector<std::optional<double>> preset_energy;
  std::int64_t data_stat_nbatch = 10;
  double data_stat_protect = 0.01;

  void declare(Options& options);
  /// The length of type_map or, without one, of a sel by type. 0 if neither tells.
  std::int64_t type_count() const;
  /// What the model reads from a frame besides its geometry.
  std::vector<Field> input_fields() const;
  std::unique_ptr<Model> build() const;
};

/// An interatomic potential: what it predicts for a frame is a sum over the atoms.
class Model final : public Module {
 public:
  explicit Model(ModelSettings settings);

  /// [atom, width], in float64 whatever the networks' precision: the offsets of energies can be
  /// 10^5 times the differences that matter. A model that is part of another passes on the
  /// neighbours that it is given.
  Tensor atom_outputs(const Neighborhood& neighbors) const;
  Tensor atom_outputs(const Batch& batch) const { return atom_outputs({batch, {}}); }

  /// [atom, 1]: 0 for the atoms of atom_exclude_types, and 1 for the others.
  Tensor included_atoms(const Batch& batch) const;

  const ModelSettings& settings() const { return settings_; }
  const Types& types() const { return types_; }
  std::int64_t type_count() const { return types_.count; }
  /// The widest list, without the excluded pairs.
  const NeighborRule& neighbor_rule() const { return rule_; }
  bool depends_on_atom_order() const { return atomic_->depends_on_atom_order(); }

  std::vector<Field> input_fields() const { return settings_.input_fields(); }
  /// Throws if the frame lacks one of those.
  void check_inputs(const Frame& frame) const;
  /// A new model refuses to lose neighbours, unless its settings allow it.
  Overflow overflow_when_new() const {
    return settings_.truncate_neighbors ? Overflow::warn_once : Overflow::fail;
  }
  /// For what has been traced on `batch`, with the model's inputs and `labels`.
  BatchBuilder batch_builder(const Batch& batch, Overflow overflow,
                             const std::vector<Field>& labels = {}) const;

  /// Sets the statistics of a new model.
  void calibrate(const Neighborhood& neighbors, Survey survey);
  /// [type, width]: what each atom adds to its output.
  const Array& offsets() const { return offsets_.array(); }

  void visit(Visitor& visitor) override;

 private:
  ModelSettings settings_;
  Types types_;
  std::vector<ModelInput> inputs_;
  std::vector<bool> excluded_atoms_;
  std::unique_ptr<AtomicModel> atomic_;
  NeighborRule rule_;
  Parameter offsets_;
};

/// What follows from the atoms' energies. All is float64, with atoms in the batch's order.
struct Observables {
  /// The energies are [atom, 1].
  Observables(const Batch& batch, const Tensor& atom_energies);

  Tensor atom_energy;  // [atom, 1], eV
  Tensor energy;       // [frame, 1], eV
  Tensor force;        // [atom, 3], eV/Å
  Tensor virial;       // [frame, 9], eV
};

/// The labels that Observables are compared with.
inline Field energy_label() { return {"energy", 1, false}; }
inline Field atom_energy_label() { return {"atom_ener", 1, true}; }
inline Field force_label() { return {"force", 3, true}; }
inline Field force_weights() { return {"atom_pref", 1, true}; }
inline Field virial_label() { return {"virial", 9, false}; }

}  // namespace deepwell
