#include "deepwell/potential/model.h"

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "deepwell/potential/type_masks.h"

namespace deepwell {
namespace {

ModelSettings validated(ModelSettings settings) {
  Options::validate([&](Options& options) { settings.declare(options); });
  return settings;
}

Types types_of(const ModelSettings& settings) {
  const std::int64_t count = settings.type_count();
  if (count == 0) throw Error("the model needs a type_map");
  if (count > kMaxTypes) throw Error("a model has at most {} types, not {}", kMaxTypes, count);
  return {count, settings.type_map};
}

std::vector<double> flattened(double number) { return {number}; }

template <class Item>
std::vector<double> flattened(const std::vector<Item>& list) {
  std::vector<double> numbers;
  for (const Item& item : list) std::ranges::copy(flattened(item), std::back_inserter(numbers));
  return numbers;
}

FixedOffsets fixed_offsets_of(const ModelSettings& settings, const Output& output,
                              std::int64_t type_count) {
  FixedOffsets fixed(type_count);
  if (const FittingSettings* head = settings.atomic->head()) {
    const std::vector<std::optional<double>> given = head->fixed_offsets();
    for (std::size_t type = 0; type < given.size(); ++type) {
      if (const std::optional<double> offset = given[type]) fixed.at(type) = flattened(*offset);
    }
  }
  const auto& presets = settings.preset_out_bias;
  if (!presets.empty() && std::ssize(presets) != type_count) {
    throw Error("preset_out_bias has {} entries, but the model has {} types", presets.size(),
                type_count);
  }
  for (std::size_t type = 0; type < presets.size(); ++type) {
    const auto& preset = presets[type];
    if (!preset) continue;
    if (!output.distinguish_types) throw Error("preset_out_bias needs distinguish_types");
    const std::vector<double> numbers =
        std::visit([](const auto& given) { return flattened(given); }, *preset);
    if (std::ssize(numbers) != output.total.width) {
      throw Error("preset_out_bias has {} numbers for type {}, but {} has {}", numbers.size(), type,
                  output.total.name, output.total.width);
    }
    fixed[type] = numbers;
  }
  return fixed;
}

}  // namespace

void ModelTuning::declare(Options& options) {
  options.section("lora", lora);
  rules.declare(options);
}

void ModelSettings::declare(Options& options) {
  options("type_map", type_map,
          "The element of each type. If empty, the elements of the training data, in the order in "
          "which they appear.");
  options.check(std::set(type_map.begin(), type_map.end()).size() == type_map.size(), "type_map",
                "names an element twice");
  for (const char* key : {"modifier", "compress"}) options.refuse(key);
  atomic.declare(options);
  if (atomic.type() != "standard") {
    for (const char* key : {"spin", "use_srtab", "type_embedding"}) options.refuse(key);
  }
  options("pair_exclude_types", pair_exclude_types, "Pairs of types that are never neighbours.");
  options("atom_exclude_types", atom_exclude_types, "Types whose atoms add nothing to the output.");
  options(
      "truncate_neighbors", truncate_neighbors,
      "Whether a new model may train on atoms with more neighbours than sel, losing the farthest.");
  options.section("preset_out_bias", [&](Options& presets) {
    presets(atomic->output().total.name, preset_out_bias,
            "For each type, null or an offset that is not fitted. Other heads name their own label "
            "here, and take lists.");
  });
  options("data_stat_nbatch", data_stat_nbatch,
          "How many batches of each system, of 512 atoms or more, the input statistics come from.");
  options.check(data_stat_nbatch > 0, "data_stat_nbatch", "must be positive");
  options("data_stat_protect", data_stat_protect,
          "The least deviation assumed for fparam and aparam.");
  options.check(data_stat_protect > 0, "data_stat_protect", "must be positive");
  options("model_branch_alias", model_branch_alias,
          "Other names for this head of a multi-task model.");
  tuning.declare(options);
  options.ignore({"data_bias_nsample", "srtab_add_bias", "info", "enable_tf32", "use_compile"});
  atomic->settle(*this, options);
}

std::int64_t ModelSettings::type_count() const {
  if (!type_map.empty()) return std::ssize(type_map);
  for (const Reach* reach : atomic->reaches()) {
    if (reach->slots == Reach::Slots::by_type && !reach->is_automatic()) {
      return std::ssize(reach->rule().capacity_by_type);
    }
  }
  return 0;
}

std::vector<Field> ModelSettings::input_fields() const {
  std::vector<Field> fields;
  for (const ModelInput& input : atomic->inputs()) {
    if (std::ranges::count(fields, input.field.name, &Field::name) == 0)
      fields.push_back(input.field);
  }
  return fields;
}

Output ModelSettings::output() const {
  Output output = atomic->output();
  const std::int64_t count = type_count() > 0 ? type_count() : kMaxTypes;
  const Integers excluded = excluded_types(count);
  if (excluded.empty()) return output;
  output.per_atom.type_map = type_map;
  for (std::int32_t type = 0; type < count; ++type) {
    if (std::ranges::count(excluded, type) == 0) output.per_atom.selected_types.push_back(type);
  }
  return output;
}

Integers ModelSettings::excluded_types(std::int64_t count) const {
  Integers excluded = atom_exclude_types;
  const FittingSettings* head = atomic->head();
  const std::optional<Integers> selection = head == nullptr ? std::nullopt : head->selected_types();
  if (!selection) return excluded;
  const std::vector<bool> is_selected = listed_types(*selection, count, "sel_type");
  for (std::int64_t type = 0; type < count; ++type) {
    if (!is_selected[type] && std::ranges::count(excluded, type) == 0) excluded.push_back(type);
  }
  return excluded;
}

std::unique_ptr<Model> ModelSettings::build() const { return std::make_unique<Model>(*this); }

Model::Model(ModelSettings settings)
    : settings_(validated(std::move(settings))),
      types_(types_of(settings_)),
      inputs_(settings_.atomic->inputs()),
      output_(settings_.output()),
      excluded_types_(settings_.excluded_types(types_.count)),
      excluded_atoms_(listed_types(excluded_types_, types_.count, "atom_exclude_types")),
      atomic_(settings_.atomic->build(types_)),
      rule_(widest_rule(settings_.atomic->reaches())),
      fixed_offsets_(fixed_offsets_of(settings_, output_, types_.count)),
      offsets_(Parameter::buffer(Array(DType::float64, {types_.count, output_.total.width}))) {
  rule_.excluded = listed_pairs(settings_.pair_exclude_types, types_.count, "pair_exclude_types");
  if (output_.standardised) {
    spreads_ = Parameter::buffer(Array(offsets().dims(), std::vector(offsets().size(), 1.0)));
  }
  tune(std::exchange(settings_.tuning, {}));
}

void Model::tune(const ModelTuning& tuning) {
  if (settings_.tuning.has_hooks()) throw Error("the model has hooks already");
  if (tuning.lora) apply_lora(*this, *tuning.lora, settings_.atomic->lora_policy());
  tuning.rules.apply(*this);
  settings_.tuning = tuning;
}

Tensor Model::atom_outputs(const Neighborhood& neighbors) const {
  const Tensor& atom_type = neighbors.batch.atom_type;
  const auto by_atom = [&](const Tensor& by_type) {
    return output_.distinguish_types ? gather(by_type, atom_type) : slice(by_type, 0, 0, 1);
  };
  Tensor outputs = (*atomic_)(neighbors.narrowed(rule_));
  if (spreads_) outputs = outputs * by_atom(spreads_->value());
  const FittingSettings* head = settings_.atomic->head();
  outputs = outputs + by_atom(head == nullptr ? offsets_.value() : head->shifts(offsets_.value()));
  return zero_where_listed(outputs, excluded_atoms_, atom_type);
}

Observables Model::observe(const Batch& batch, const Tensor& atom_outputs) const {
  Observables observables;
  const Tensor total = batch.per_frame(atom_outputs);
  observables.set(output_.total, output_.intensive ? total / atom_counts(batch) : total);
  observables.set(output_.per_atom, atom_outputs);
  if (output_.is_energy) derive_forces(batch, atom_outputs, observables);
  atomic_->observe(batch, atom_outputs, observables);
  return observables;
}

Tensor Model::descriptor(const Batch& batch) const {
  const Tensor scalars = atomic_->descriptor(Neighborhood{batch, {}}.narrowed(rule_));
  if (!scalars.defined()) throw Error("the model has no single descriptor");
  return cast(scalars, DType::float64);
}

const Parameter& Model::spreads() const {
  if (!spreads_) throw Error("the model's {} is not standardised", output_.total.name);
  return *spreads_;
}

Tensor Model::atom_counts(const Batch& batch) const {
  return maximum(batch.per_frame(included_atoms(batch)), 1);
}

Tensor Model::included_atoms(const Batch& batch) const {
  return zero_where_listed(full({DType::float64, {batch.atoms, 1}}, 1), excluded_atoms_,
                           batch.atom_type);
}

void Model::check_inputs(const Frame& frame) const {
  for (const ModelInput& input : inputs_) input.check(frame);
}

BatchBuilder Model::batch_builder(const Batch& batch, Overflow overflow,
                                  const std::vector<Field>& labels) const {
  BatchBuilder::Plan plan{.types = types_,
                          .fields = input_fields(),
                          .overflow = overflow,
                          .notice = truncation_notice_};
  plan.fields.insert(plan.fields.end(), labels.begin(), labels.end());
  for (const Reach* reach : settings_.atomic->reaches()) {
    if (reach->must_hold_all()) plan.limits.push_back(reach->rule());
  }
  return {batch, plan};
}

void Model::calibrate(const Neighborhood& neighbors, Survey survey) {
  atomic_->calibrate(neighbors.narrowed(rule_), survey, settings_.data_stat_protect);
}

void Model::visit(Visitor& visitor) {
  atomic_->visit(visitor);
  visitor("offsets", offsets_);
  visitor("spreads", spreads_);
}

std::unique_ptr<Model> without_tuning(Model& model) {
  ModelSettings settings = model.settings();
  settings.tuning = {};
  std::unique_ptr<Model> plain = settings.build();
  copy_state(effective_state(model), state_of(*plain));
  return plain;
}

}  // namespace deepwell
