#include "deepwell/formats/deepmd/import.h"

#include <algorithm>

#include "deepwell/base/text.h"

namespace deepwell::deepmd {
namespace {

using Keys = std::initializer_list<const char*>;

/// The values that `source` has for these keys.
Json pick(const Json& source, Keys keys) {
  Json picked = Json::object();
  for (const char* key : keys) {
    if (!source.value(key, Json()).is_null()) picked[key] = source.at(key);
  }
  return picked;
}

/// Throws if one of the keys has a value other than null, false, 0 or an empty list.
void refuse(const Json& source, Keys keys) {
  for (const char* key : keys) {
    const Json value = source.value(key, Json());
    if (!value.empty() && value != false && value != 0) throw Error("{} is not implemented", key);
  }
}

void expect(const Json& source, const char* key, std::initializer_list<Json> known) {
  const Json value = source.value(key, Json());
  if (std::ranges::count(known, value) == 0)
    throw Error("{} {} is not implemented", key, value.dump());
}

class Importer {
 public:
  explicit Importer(const Tree& tree) : tree_(tree) {}

  Record import(const Json& model) {
    expect(model, "type", {"standard", "ener"});
    expect(model, "@version", {1, 2});
    Json config = pick(model, {"type_map", "pair_exclude_types", "atom_exclude_types"});
    config["descriptor"] = within("descriptor", [&] { return descriptor(model.at("descriptor")); });
    config["fitting_net"] = within("fitting", [&] { return fitting(model.at("fitting")); });
    energy_offsets(model);
    return {config, state_};
  }

 private:
  const Array& variable(const Json& owner, const char* name) const {
    return within(name, [&]() -> const Array& {
      return tree_.array(owner.at("@variables").value(name, Json()));
    });
  }

  Json descriptor(const Json& source) {
    expect(source, "type", {"se_e2_a", "se_a"});
    expect(source, "@version", {1, 2, 3});
    refuse(source, {"spin"});
    refuse(source.value("env_mat", Json::object()), {"use_exp_switch"});
    state_["descriptor.environment.mean"] = per_type(variable(source, "davg"));
    state_["descriptor.environment.deviation"] = per_type(variable(source, "dstd"));
    networks(source, source.at("embeddings").at("networks"), "descriptor.embedding.");
    return pick(source, {"type", "sel", "rcut", "rcut_smth", "env_protection", "set_davg_zero",
                         "exclude_types", "neuron", "resnet_dt", "activation_function", "precision",
                         "axis_neuron", "type_one_side", "trainable"});
  }

  /// Statistics are stored as [type, slot, 4], with every slot the same.
  static Array per_type(const Array& by_slot) {
    const Dims& dims = by_slot.dims();
    if (dims.rank() != 3 || dims[1] == 0 || dims[2] != 4)
      throw Error("its statistics have shape {}", dims);
    Array by_type(DType::float64, {dims[0], 4});
    for (std::int64_t type = 0; type < dims[0]; ++type) {
      const Array row = by_type.view({4}, 4 * type);
      row.assign(by_slot.view({4}, 4 * type * dims[1]));
      for (std::int64_t slot = 1; slot < dims[1]; ++slot) {
        if (by_slot.view({4}, 4 * (type * dims[1] + slot)).to_vector() != row.to_vector()) {
          throw Error("statistics that differ between neighbour slots are not implemented");
        }
      }
    }
    return by_type;
  }

  Json fitting(const Json& source) {
    expect(source, "type", {"ener"});
    expect(source, "@version", {1, 2, 3, 4});
    refuse(source, {"mixed_types", "spin", "tot_ener_zero", "dim_case_embd", "use_aparam_as_mask"});
    if (tree_.root.value("backend", Json()) == "TensorFlow") check_tensorflow_residuals(source);
    networks(source, source.at("nets").at("networks"), "fitting.");
    for (const std::string extra : {"fparam", "aparam"}) {
      if (source.value("numb_" + extra, 0) == 0) continue;
      state_["fitting." + extra + ".mean"] = variable(source, (extra + "_avg").c_str());
      state_["fitting." + extra + ".scale"] = variable(source, (extra + "_inv_std").c_str());
    }
    return pick(source,
                {"type", "neuron", "resnet_dt", "activation_function", "precision", "trainable",
                 "numb_fparam", "numb_aparam", "default_fparam", "atom_ener", "rcond"});
  }

  /// That back end adds a fitting layer's input only from the second layer on, and only at equal
  /// width. Its files claim otherwise, so they describe another model than the one it trained.
  static void check_tensorflow_residuals(const Json& source) {
    auto inputs = source.at("nets").at("networks").at(0).at("in_dim").get<std::int64_t>();
    bool is_first = true;
    for (const std::int64_t width : source.at("neuron").get<Integers>()) {
      if (width == 2 * inputs || (is_first && width == inputs)) {
        throw Error(
            "a TensorFlow layer from width {} to {}, which has no residual, is not implemented",
            inputs, width);
      }
      inputs = width;
      is_first = false;
    }
  }

  /// The fitting network and the model each have offsets, which add up.
  void energy_offsets(const Json& model) {
    const Json& fitting = model.at("fitting");
    const Json excluded = model.value("atom_exclude_types", Json::array());
    for (const Json& type : fitting.value("exclude_types", Json::array())) {
      if (std::ranges::count(excluded, type) == 0)
        throw Error("fitting: exclude_types is not implemented");
    }
    std::vector<double> offsets = variable(fitting, "bias_atom_e").to_vector();
    if (model.contains("@variables") && variable(model, "out_bias").size() > 0) {
      const std::vector<double> more = variable(model, "out_bias").to_vector();
      if (more.size() != offsets.size()) throw Error("out_bias and bias_atom_e differ in size");
      std::ranges::transform(offsets, more, offsets.begin(), std::plus());
    }
    state_["energy_offsets"] = Array({std::ssize(offsets)}, offsets);
  }

  /// Stacks a list of networks into one family. A pair of excluded types may have no network, and
  /// gets zeros.
  void networks(const Json& owner, const Json& list, const std::string& prefix) {
    for (std::int64_t member = 0; member < std::ssize(list); ++member) {
      if (list.at(member).is_null()) continue;
      const Json& layers = list.at(member).at("layers");
      for (std::size_t index = 0; index < layers.size(); ++index) {
        const Json& layer = layers.at(index);
        check_layer(owner, layer, /*is_hidden=*/index < owner.at("neuron").size());
        for (const auto& [theirs, ours] :
             {std::pair{"w", "weight"}, {"b", "bias"}, {"idt", "timestep"}}) {
          if (layer.at("@variables").value(theirs, Json()).is_null()) continue;
          stack(fmt::format("{}layers.{}.{}", prefix, index, ours), variable(layer, theirs), member,
                std::ssize(list));
        }
      }
    }
  }

  /// Each layer restates what follows from the network's settings, and could disagree.
  void check_layer(const Json& owner, const Json& layer, bool is_hidden) const {
    const Dims& dims = variable(layer, "w").dims();
    const bool can_add_input = dims.rank() == 2 && (dims[1] == dims[0] || dims[1] == 2 * dims[0]);
    const auto activation = [](const Json& source) {
      const Json name = source.value("activation_function", Json());
      const std::string lower = name.is_string() ? lowercase(name.get<std::string>()) : "none";
      return lower == "linear" ? "none" : lower;
    };
    if ((can_add_input && layer.value("resnet", false) != is_hidden) ||
        activation(layer) != (is_hidden ? activation(owner) : "none")) {
      throw Error(
          "a layer whose resnet or activation_function departs from its network's is not "
          "implemented");
    }
  }

  void stack(const std::string& path, const Array& array, std::int64_t member,
             std::int64_t family) {
    const Dims dims = (Shape{family} + Shape(array.dims())).dims();
    const Array& stacked = state_.try_emplace(path, DType::float64, dims).first->second;
    if (stacked.dims() != dims) throw Error("the networks differ in the shape of {}", path);
    stacked.view(array.dims(), member * array.size()).assign(array);
  }

  const Tree& tree_;
  State state_;
};

}  // namespace

Record import_model(const Tree& tree) {
  if (!tree.root.contains("model") || !tree.root.contains("software")) {
    throw Error("it is not a .dw, .dp or .yaml model");
  }
  return Importer(tree).import(tree.root.at("model"));
}

}  // namespace deepwell::deepmd
