#pragma once

#include "deepwell/potential/atomic/atomic_model.h"
#include "deepwell/potential/batch_builder.h"

namespace deepwell {

class Model;

/// Hooks, and what trains.
struct ModelTuning {
  /// It is applied first.
  std::optional<LoraSettings> lora;
  TuningSettings rules;

  void declare(Options& options);
  bool has_hooks() const { return lora || !rules.reparameterize.empty(); }
};

struct ModelSettings {
  std::vector<std::string> type_map;
  Choice<AtomicSettings> atomic{"standard"};
  std::vector<Integers> pair_exclude_types;
  Integers atom_exclude_types;
  bool truncate_neighbors = false;
  /// For each type, nothing, a number, a list or a matrix.
  std::vector<
      std::optional<std::variant<double, std::vector<double>, std::vector<std::vector<double>>>>>
      preset_out_bias;
  std::int64_t data_stat_nbatch = 10;
  double data_stat_protect = 0.01;
  std::vector<std::string> model_branch_alias;
  ModelTuning tuning;

  void declare(Options& options);
  /// The length of type_map or, without one, of a sel by type. 0 if neither tells.
  std::int64_t type_count() const;
  /// What the model reads from a frame besides its geometry.
  std::vector<Field> input_fields() const;
  /// Its atomic label may be given for the atoms that are not excluded alone.
  Output output() const;
  /// Those of atom_exclude_types, and those that the head does not select.
  Integers excluded_types(std::int64_t count) const;
  std::unique_ptr<Model> build() const;
};

/// What it predicts for a frame, an energy or something else, is a sum or a mean over the atoms.
class Model final : public Module {
 public:
  explicit Model(ModelSettings settings);

  /// [atom, width], in float64 whatever the networks' precision: the offsets of energies can be
  /// 10^5 times the differences that matter. A model that is part of another passes on the
  /// neighbours that it is given.
  Tensor atom_outputs(const Neighborhood& neighbors) const;
  Tensor atom_outputs(const Batch& batch) const { return atom_outputs({batch, {}}); }

  /// All that follows from atom_outputs().
  Observables observe(const Batch& batch, const Tensor& atom_outputs) const;
  /// [atom, width], float64. Throws unless the model has a single descriptor.
  Tensor descriptor(const Batch& batch) const;

  /// [atom, 1]: 0 for the atoms of excluded types, and 1 for the others.
  Tensor included_atoms(const Batch& batch) const;
  /// [frame, 1]: how many are included, and at least 1.
  Tensor atom_counts(const Batch& batch) const;
  const Integers& excluded_types() const { return excluded_types_; }

  const Output& output() const { return output_; }
  const ModelSettings& settings() const { return settings_; }
  const Types& types() const { return types_; }
  std::int64_t type_count() const { return types_.count; }
  /// The widest list, without the excluded pairs.
  const NeighborRule& neighbor_rule() const { return rule_; }
  bool depends_on_atom_order() const { return atomic_->depends_on_atom_order(); }
  bool shares_virials() const { return atomic_->shares_virials(); }

  std::vector<Field> input_fields() const { return settings_.input_fields(); }
  /// Throws if the frame lacks one of those.
  void check_inputs(const Frame& frame) const;
  /// A new model refuses to lose neighbours, unless its settings allow it.
  Overflow overflow_when_new() const {
    return settings_.truncate_neighbors ? Overflow::warn_once : Overflow::fail;
  }
  /// All of its batch builders share it.
  const TruncationNotice& truncation_notice() const { return truncation_notice_; }
  /// For what has been traced on `batch`, with the model's inputs and `labels`.
  BatchBuilder batch_builder(const Batch& batch, Overflow overflow,
                             const std::vector<Field>& labels = {}) const;

  /// Attaches hooks to the weights as they are now, to a model that has none yet, and freezes.
  void tune(const ModelTuning& tuning);

  /// Sets the statistics of a new model.
  void calibrate(const Neighborhood& neighbors, Survey survey);
  /// [type, width]: what each atom adds to its output.
  const Array& offsets() const { return offsets_.array(); }
  const FixedOffsets& fixed_offsets() const { return fixed_offsets_; }
  /// [type, width]: the factors of a standardised output. Throws for any other.
  const Parameter& spreads() const;

  void visit(Visitor& visitor) override;

 private:
  ModelSettings settings_;
  Types types_;
  std::vector<ModelInput> inputs_;
  Output output_;
  Integers excluded_types_;
  std::vector<bool> excluded_atoms_;
  std::unique_ptr<AtomicModel> atomic_;
  NeighborRule rule_;
  FixedOffsets fixed_offsets_;
  Parameter offsets_;
  std::optional<Parameter> spreads_;
  TruncationNotice truncation_notice_;
};

/// A copy that computes the same, with the hooks merged into the weights and nothing frozen by
/// pattern.
std::unique_ptr<Model> without_tuning(Model& model);

}  // namespace deepwell
