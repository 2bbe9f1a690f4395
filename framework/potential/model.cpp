#include "deepwell/potential/model.h"

#include <algorithm>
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

}  // namespace

void ModelSettings::declare(Options& options) {
  options("type_map", type_map,
          "The element of each type. If empty, the elements of the training data, in the order in "
          "which they appear.");
  options.check(std::set(type_map.begin(), type_map.end()).size() == type_map.size(), "type_map",
                "names an element twice");
  for (const char* key :
       {"type_embedding", "modifier", "compress", "spin", "finetune_head", "lora", "model_dict"}) {
    options.refuse(key);
  }
  atomic.declare(options);
  options("pair_exclude_types", pair_exclude_types, "Pairs of types that are never neighbours.");
  options("atom_exclude_types", atom_exclude_types,
          "Types whose atoms have no energy of their own.");
  options(
      "truncate_neighbors", truncate_neighbors,
      "Whether a new model may train on atoms with more neighbours than sel, losing the farthest.");
  options.section("preset_out_bias", [&](Options& presets) {
    presets("energy", preset_energy,
            "For each type, null or an energy offset that is not fitted, eV.");
  });
  options("data_stat_nbatch", data_stat_nbatch,
          "How many batches of each system, of 512 atoms or more, the input statistics come from.");
  options.check(data_stat_nbatch > 0, "data_stat_nbatch", "must be positive");
  options("data_stat_protect", data_stat_protect,
          "The least deviation assumed for fparam and aparam.");
  options.check(data_stat_protect > 0, "data_stat_protect", "must be positive");
  options.ignore({"data_bias_nsample", "srtab_add_bias", "model_branch_alias", "info",
                  "enable_tf32", "use_compile"});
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

std::unique_ptr<Model> ModelSettings::build() const { return std::make_unique<Model>(*this); }

Model::Model(ModelSettings settings)
    : settings_(validated(std::move(settings))),
      types_(types_of(settings_)),
      inputs_(settings_.atomic->inputs()),
      excluded_atoms_(
          listed_types(settings_.atom_exclude_types, types_.count, "atom_exclude_types")),
      atomic_(settings_.atomic->build(types_)),
      rule_(widest_rule(settings_.atomic->reaches())),
      offsets_(Parameter::buffer(
          Array(DType::float64, {types_.count, (*atomic_)({Batch(), rule_}).extent(1).value()}))) {
  rule_.excluded = listed_pairs(settings_.pair_exclude_types, types_.count, "pair_exclude_types");
  if (!settings_.preset_energy.empty() && std::ssize(settings_.preset_energy) != types_.count) {
    throw Error("preset_out_bias has {} energies, but the model has {} types",
                settings_.preset_energy.size(), types_.count);
  }
}

Tensor Model::atom_outputs(const Neighborhood& neighbors) const {
  const Tensor& atom_type = neighbors.batch.atom_type;
  return zero_where_listed(
      (*atomic_)(neighbors.narrowed(rule_)) + gather(offsets_.value(), atom_type), excluded_atoms_,
      atom_type);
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
  BatchBuilder::Plan plan{.types = types_, .fields = input_fields(), .overflow = overflow};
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
}

Observables::Observables(const Batch& batch, const Tensor& atom_energies)
    : atom_energy(atom_energies),
      energy(batch.per_frame(atom_energy)),
      force(zeros({batch.atoms, 3}, DType::float64)),
      virial(zeros({batch.frames, 9}, DType::float64)) {
  std::vector<Edges> lists;
  Tensors vectors;
  for (std::size_t list = 0; list < batch.lists->size(); ++list) {
    vectors.push_back(lists.emplace_back(batch, list).vector);
  }
  const Tensors slopes = grad(atom_energies, vectors);
  for (const Edges& edges : lists) {
    // An edge vector is the neighbour's position minus the centre's, and a strain scales it.
    const Tensor& slope = slopes[edges.list];
    force = force + (edges.per_centre(slope) - scatter_add(slope, edges.neighbor, batch.atoms));
    const Tensor frame = edges.from_bundles(gather(batch.atom_frame, edges.bundle_centre));
    virial = virial -
             reshape(segment_outer(slope, edges.vector, frame, batch.frames), {batch.frames, 9});
  }
}

}  // namespace deepwell
