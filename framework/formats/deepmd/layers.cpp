#include "deepwell/formats/deepmd/layers.h"

#include <algorithm>
#include <numeric>

#include "deepwell/base/error.h"
#include "deepwell/nn/mlp.h"

namespace deepwell::deepmd {
namespace {

void describe_dense(const Part& part, const Json& activation, bool is_hidden, std::int64_t member) {
  const Dims& dims = part.own("weight").dims();
  part.classify("Layer", 2);
  part.set("bias", part.has_own("bias"));
  part.set("use_timestep", part.has_own("timestep"));
  part.set("activation_function", activation);
  part.set("resnet", is_hidden);
  if (!Dense::can_be_residual(dims[1], dims[2])) part.overlook({"resnet"});
  part.note("precision", part.precision());
  part.note("trainable", true);
  describe_member(part, {"w", "matrix", "weight"}, member);
  describe_member(part, {"b", "bias", "bias"}, member);
  describe_member(part, {"idt", "idt", "timestep"}, member);
}

Part layer_of(const Part& network, std::size_t index) {
  return network.child("layers").item(static_cast<std::int64_t>(index));
}

bool has_output_layer(const Part& network, const Json& settings) {
  return layer_of(network, settings.at("neuron").size()).has_own("weight");
}

/// DeePMD-kit stores a statistic as [type, slot, column], with every slot the same. `columns` are
/// ours, each [type, 1].
void describe_statistic(const Part& part, const Step& name, std::int64_t slots,
                        const std::vector<Array>& columns) {
  const std::int64_t width = std::ssize(columns);
  const auto expanded = [&] {
    Array table(DType::float64, {part.types().count, slots, width});
    for (std::int64_t at = 0; at < table.size(); ++at) {
      table.as<double>()[at] = columns[at % width].as<double>()[at / (slots * width)];
    }
    return table;
  };
  const Array table = part.exchange(name.tree, name.torch, expanded()).converted(DType::float64);
  for (std::int64_t at = 0; at < part.types().count * width; ++at) {
    columns[at % width].as<double>()[at / width] =
        table.as<double>()[at / width * slots * width + at % width];
  }
  if (table.to_vector() != expanded().to_vector()) {
    throw Error("a {} that differs between slots or directions is not implemented", name.tree);
  }
}

}  // namespace

void describe_member(const Part& part, const Step& name, std::int64_t member) {
  if (!part.has_own(name.own)) {
    part.set("@variables/" + name.tree, nullptr);
    return;
  }
  const Array& family = part.own(name.own);
  const Shape shape(family.dims());
  const Array own =
      family.view(shape.part(1, shape.rank()).dims(), member * family.dims().count(1));
  own.assign(part.exchange(name.tree, name.torch, own));
}

void describe_linear(const Part& part) { describe_dense(part, "none", /*is_hidden=*/false, 0); }

void describe_layer_norm(const Part& part, const Json& epsilon) {
  part.classify("LayerNorm", 1);
  part.set("eps", epsilon);
  part.note("trainable", true);
  part.note("precision", part.precision());
  part.array({"w", "matrix", "weight"});
  part.array({"b", "bias", "bias"});
}

void describe_network(const Part& part, const Json& settings, std::int64_t member) {
  const std::size_t hidden = settings.at("neuron").size();
  const Part first = layer_of(part, 0);
  part.set("in_dim", first.own("weight").dims()[1]);
  part.set_from(settings, {"neuron", "activation_function", "resnet_dt"});
  part.note("precision", part.precision());
  part.overlook({"trainable"});
  for (std::size_t index = 0; index < hidden; ++index) {
    describe_dense(layer_of(part, index), settings.at("activation_function"), true, member);
  }
  if (has_output_layer(part, settings)) {
    part.classify("FittingNetwork", 1);
    part.set("out_dim", layer_of(part, hidden).own("weight").dims()[2]);
    part.set("bias_out", true);
    describe_dense(layer_of(part, hidden), "none", false, member);
  } else {
    part.classify("EmbeddingNetwork", 2);
    part.set("bias", first.has_own("bias"));
  }
}

void describe_networks(const Part& part, const Json& settings, int type_axes, MemberOf member_of) {
  const std::int64_t types = part.types().count;
  part.classify("NetworkCollection", 1);
  part.set("ndim", type_axes);
  part.set("ntypes", types);
  part.set("network_type",
           has_output_layer(part, settings) ? "fitting_network" : "embedding_network");
  const std::int64_t count = type_axes == 0 ? 1 : type_axes == 1 ? types : types * types;
  for (std::int64_t index = 0; index < count; ++index) {
    const Part network =
        part.child({fmt::format("networks/{}", index), fmt::format("networks.{}", index), ""});
    const std::optional<std::int64_t> member =
        member_of == nullptr ? index : member_of(index, types);
    // TensorFlow has no network for a pair of excluded types.
    const bool is_excluded =
        network.is_absent() && !settings.value("exclude_types", Json()).empty();
    describe_network(member && !is_excluded ? network : network.unused(), settings,
                     member.value_or(0));
  }
}

void describe_environment(const Part& part, const Json& settings, const ListKeys& keys) {
  part.note("env_mat", {{"rcut", settings.at(keys.rcut)},
                        {"rcut_smth", settings.at(keys.rcut_smth)},
                        {"protection", 0.0},
                        {"use_exp_switch", false}});
  part.overlook({"compress"});  // The networks that the tables were made from are still there.
  const Part environment = part.child({"", "", "environment"});
  const Array direction_mean(DType::float64, {part.types().count, 1});
  std::vector<Array> means{environment.own("mean")};
  std::vector<Array> deviations{environment.own("deviation")};
  if (environment.has_own("direction_deviation")) {
    means.resize(4, direction_mean);
    deviations.resize(4, environment.own("direction_deviation"));
  }
  const std::int64_t slots = slot_count(settings.at(keys.sel));
  describe_statistic(part, {"davg", "mean", ""}, slots, means);
  describe_statistic(part, {"dstd", "stddev", ""}, slots, deviations);
  if (std::ranges::count(direction_mean.as<double>(), 0) != direction_mean.size()) {
    throw Error("a davg other than 0 for the directions is not implemented");
  }
}

std::int64_t slot_count(const Json& sel) {
  if (!sel.is_array()) return sel.get<std::int64_t>();
  const auto counts = sel.get<Integers>();
  return std::reduce(counts.begin(), counts.end());
}

}  // namespace deepwell::deepmd
