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

std::int64_t count_types(const ModelSettings& settings) {
  const std::int64_t count =
      settings.type_map.empty() ? settings.descriptor->type_count() : std::ssize(settings.type_map);
  if (count < 1 || count > kMaxTypes) {
    throw Error("a model has between 1 and {} types, not {}", kMaxTypes, count);
  }
  return count;
}

}  // namespace

void ModelSettings::declare(Options& options) {
  options("type", type, "How descriptor and fitting are combined.");
  options.check_one_of("type", type, {"standard"});
  options("type_map", type_map,
          "The element of each type. If empty, the elements of the training data, in the order in "
          "which they appear.");
  options.check(std::set(type_map.begin(), type_map.end()).size() == type_map.size(), "type_map",
                "names an element twice");
  for (const char* key : {"use_srtab", "smin_alpha", "sw_rmin", "sw_rmax", "type_embedding",
                          "modifier", "compress", "spin", "finetune_head", "lora", "model_dict"}) {
    options.refuse(key);
  }
  options.refuse("bridging_method", R"("None")");
  options.section("descriptor", descriptor);
  options.section("fitting_net", fitting_net);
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
                  "enable_tf32", "use_compile", "bridging_r_inner", "bridging_r_outer"});
}

std::unique_ptr<Model> ModelSettings::build() const { return std::make_unique<Model>(*this); }

Model::Model(ModelSettings settings)
    : settings_(validated(std::move(settings))),
      type_count_(count_types(settings_)),
      descriptor_(settings_.descriptor->build(type_count_)),
      fitting_(settings_.fitting_net, type_count_, descriptor_->width()),
      energy_offsets_(Parameter::buffer(Array(DType::float64, {type_count_}))),
      excluded_atoms_(
          listed_types(settings_.atom_exclude_types, type_count_, "atom_exclude_types")),
      excluded_pairs_(
          listed_pairs(settings_.pair_exclude_types, type_count_, "pair_exclude_types")) {
  if (!settings_.preset_energy.empty() && std::ssize(settings_.preset_energy) != type_count_) {
    throw Error("preset_out_bias has {} energies, but the model has {} types",
                settings_.preset_energy.size(), type_count_);
  }
}

Tensor Model::atom_energies(const Batch& batch) const {
  const Tensor learned = cast(fitting_(batch, (*descriptor_)(batch)), DType::float64);
  const Tensor energies = learned + gather(column(energy_offsets_.value()), batch.atom_type);
  return reshape(zero_where_listed(energies, excluded_atoms_, batch.atom_type), {batch.atoms});
}

Tensor Model::included_atoms(const Batch& batch) const {
  return zero_where_listed(full({DType::float64, {batch.atoms, 1}}, 1), excluded_atoms_,
                           batch.atom_type);
}

NeighborRule Model::neighbor_rule() const {
  NeighborRule rule = descriptor_->neighbor_rule();
  rule.excluded = excluded_pairs_;
  return rule;
}

void Model::check_inputs(const Frame& frame) const {
  for (const ExtraInput& extra : fitting_.extra_inputs()) {
    if (extra.is_required() && frame.find(extra.field().name) == nullptr) {
      throw Error("{}: the model needs {}, which is missing", frame.origin, extra.field().name);
    }
  }
}

BatchBuilder Model::batch_builder(Overflow overflow, const std::vector<Field>& labels) const {
  std::vector<Field> fields = input_fields();
  fields.insert(fields.end(), labels.begin(), labels.end());
  std::vector<std::string> names = settings_.type_map;
  while (std::ssize(names) < type_count_) names.push_back(std::to_string(names.size()));
  return {neighbor_rule(), names, fields, overflow};
}

void Model::calibrate(const Batch& batch, Survey survey) {
  descriptor_->calibrate(batch, survey);
  fitting_.calibrate(batch, survey, settings_.data_stat_protect);
}

void Model::visit(Visitor& visitor) {
  visitor("descriptor", descriptor_);
  visitor("fitting", fitting_);
  visitor("energy_offsets", energy_offsets_);
}

Observables::Observables(const Batch& batch, const Tensor& atom_energies)
    : atom_energy(column(atom_energies)), energy(batch.per_frame(atom_energy)) {
  // An edge vector is the neighbour's position minus the centre's, and a strain scales it.
  const Tensor slope = grad(atom_energies, batch.edge_vector);
  force = scatter_add(slope, batch.edge_centre(), batch.atoms) -
          scatter_add(slope, batch.edge_neighbor, batch.atoms);
  const Tensor edge_frame = batch.on_edges(gather(batch.atom_frame, batch.bundle_centre));
  virial = -reshape(segment_outer(slope, batch.edge_vector, edge_frame, batch.frames),
                    {batch.frames, 9});
}

}  // namespace deepwell
