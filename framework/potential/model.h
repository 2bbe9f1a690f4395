#pragma once

#include "deepwell/potential/descriptor/descriptor.h"
#include "deepwell/potential/fitting/energy_fitting.h"

namespace deepwell {

constexpr std::int64_t kMaxTypes = 1024;

class Model;

struct ModelSettings {
  std::string type = "standard";
  std::vector<std::string> type_map;
  Choice<DescriptorSettings> descriptor;
  EnergyFittingSettings fitting_net;
  std::vector<Integers> pair_exclude_types;
  Integers atom_exclude_types;
  bool truncate_neighbors = false;
  std::vector<std::optional<double>> preset_energy;
  std::int64_t data_stat_nbatch = 10;
  double data_stat_protect = 0.01;

  void declare(Options& options);
  std::unique_ptr<Model> build() const;
};

/// An interatomic potential: the energy of a frame is a sum over its atoms.
class Model final : public Module {
 public:
  explicit Model(ModelSettings settings);

  /// [atom], eV, in float64 whatever the networks' precision: the offsets can be 10^5 times the
  /// differences that matter.
  Tensor atom_energies(const Batch& batch) const;

  /// [atom, 1]: 0 for the atoms of atom_exclude_types, and 1 for the others.
  Tensor included_atoms(const Batch& batch) const;

  const ModelSettings& settings() const { return settings_; }
  std::int64_t type_count() const { return type_count_; }
  NeighborRule neighbor_rule() const;

  /// What the model reads from a frame besides its geometry.
  std::vector<Field> input_fields() const { return settings_.fitting_net.input_fields(); }
  /// Throws if the frame lacks one of those.
  void check_inputs(const Frame& frame) const;
  /// A new model refuses to lose neighbours, unless its settings allow it.
  Overflow overflow_when_new() const {
    return settings_.truncate_neighbors ? Overflow::warn_once : Overflow::fail;
  }
  /// For batches with the model's inputs, and `labels`.
  BatchBuilder batch_builder(Overflow overflow, const std::vector<Field>& labels = {}) const;

  /// Sets the statistics of a new model.
  void calibrate(const Batch& batch, Survey survey);
  /// [type], eV: what each atom adds to its network's output.
  const Array& energy_offsets() const { return energy_offsets_.array(); }

  void visit(Visitor& visitor) override;

 private:
  ModelSettings settings_;
  std::int64_t type_count_;
  std::unique_ptr<Descriptor> descriptor_;
  EnergyFitting fitting_;
  Parameter energy_offsets_;
  std::vector<bool> excluded_atoms_, excluded_pairs_;
};

/// What follows from the atoms' energies. All is float64, with atoms in the batch's order.
struct Observables {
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
