#include "deepwell/tensorflow/potentials/descriptors.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "deepwell/runtime/program.h"
#include "deepwell/tensorflow/potentials/attention.h"
#include "deepwell/tensorflow/potentials/environment.h"
#include "deepwell/tensorflow/potentials/networks.h"
#include "deepwell/tensorflow/potentials/tables.h"

namespace deepwell::tensorflow {
namespace {

/// The number that was written in the input, and that the graph holds as a float32.
double as_written(double rounded) {
  return to_number<double>(fmt::format("{}", static_cast<float>(rounded))).value_or(rounded);
}

bool is_table(const NodeDef* node) { return node->op.starts_with("TabulateFusion"); }

/// Reads the descriptor around one environment matrix.
class DescriptorReader {
 public:
  /// `suffix` ends its scopes. The type embedding has `type_width`, if there is one.
  DescriptorReader(const FrozenGraph& graph, const NodeDef& environment, std::string suffix,
                   std::string path, Json script, std::int64_t type_width, Blueprint& blueprint)
      : graph_(graph),
        node_(environment),
        environment_(environment),
        types_(graph.type_count()),
        suffix_(std::move(suffix)),
        path_(std::move(path)),
        shared_scope_(scope("filter_type_all")),
        script_(std::move(script)),
        type_width_(type_width),
        blueprint_(blueprint) {}

  Json read() {
    const Integers& sel = environment_.sel;
    if (std::ssize(sel) != (environment_.shares_slots ? 1 : types_)) {
      throw Error("'{}' has {} entries in sel, for {} types", node_.name, sel.size(), types_);
    }
    settings_ = {{"type", ""},
                 {"sel", environment_.shares_slots ? Json(sel[0]) : Json(sel)},
                 {"rcut", as_written(environment_.rcut)},
                 {"rcut_smth", as_written(environment_.rcut_smth)},
                 {"as_tensorflow", true}};
    settings_["set_davg_zero"] = !read_statistics(graph_, node_, path_, blueprint_);
    const NodeList tables = tables_in(shared_scope_);
    const std::string table_op = tables.empty() ? "" : tables[0]->op;
    if (environment_.shares_slots) {
      const bool is_gated = read_type_aware();
      settings_.update(read_attention(
          graph_, {suffix_, path_, script_, is_gated, !excluded_.empty()}, blueprint_));
    } else if (graph_.has(shared_scope_ + "/matrix_1") || table_op == "TabulateFusionSeAtten") {
      settings_["type"] = read_type_aware() ? "se_a_ebd_v2" : "se_e2_a";
    } else if (graph_.has(shared_scope_ + "/matrix_1_0_0") || table_op == "TabulateFusionSeT") {
      read_angular();
    } else {
      read_by_type();
    }
    place_tables();
    if (environment_.columns == 4 && settings_["type"] != "se_e3") read_axes();
    if (!excluded_.empty()) settings_["exclude_types"] = listed_exclusions();
    return settings_;
  }

 private:
  std::string scope(const std::string& top) const { return graph_.prefix + top + suffix_; }

  /// In the order in which they were made: NAME, NAME_1, NAME_2 and so on.
  NodeList tables_in(const std::string& scope) const {
    NodeList tables = graph_.below(scope + "/");
    std::erase_if(tables, std::not_fn(is_table));
    std::ranges::sort(tables, {},
                      [](const NodeDef* node) { return std::pair(node->name.size(), node->name); });
    return tables;
  }

  /// Takes a member of the embedding from a network or else from a table. Returns whether there was
  /// either.
  bool read_member(const std::optional<StoredNetwork>& network, const NodeDef* table,
                   std::int64_t member) {
    if (network) {
      network->place(blueprint_, path_ + ".embedding", member);
      settings_.update(network->settings(script_));
      entry_ = graph_.users(*network->layers[0].matrix);
    } else if (table != nullptr) {
      tables_.emplace_back(member,
                           StoredTable(*table, graph_.array(*table, 0), graph_.array(*table, 1)));
      entry_ = {table};
    }
    return network || table != nullptr;
  }

  void place_tables() {
    if (entry_.empty())
      throw Error("the embedding of '{}' is of no kind that is implemented", node_.name);
    if (tables_.empty()) return;
    std::int64_t pieces = 0;
    for (const auto& [member, table] : tables_) pieces = std::max(pieces, table.pieces());
    for (const auto& [member, table] : tables_) {
      const Array& own = table.coefficients;
      const Array padded(own.dtype(), {pieces, own.dims()[1], table.width()});
      padded.view(own.dims()).assign(own);
      blueprint_.place(path_ + ".embedding.coefficients", padded, member);
      blueprint_.place(path_ + ".embedding.grid", table.grid, member);
    }
    const StoredTable& first = tables_[0].second;
    const Json widths = hint(script_, "neuron", Json::array());
    settings_["neuron"] =
        !widths.empty() && widths.back() == first.width() ? widths : Json::array({first.width()});
    settings_["activation_function"] = hint(script_, "activation_function", "tanh");
    settings_["precision"] = precision_name(first.coefficients.dtype());
    settings_["compressed_pieces"] = pieces;
  }

  /// The one that takes the slots of a neighbour type, or null.
  const NodeDef* table_for(const std::string& scope, std::int64_t neighbor) const {
    std::int64_t begin = 0;
    for (std::int64_t type = 0; type < neighbor; ++type) begin += environment_.sel[type];
    for (const NodeDef* table : tables_in(scope)) {
      const NodeDef& rows = graph_.source(*table, table->inputs.size() - 1);
      const NodeDef& slice = rows.op == "Slice" ? rows : graph_.source(rows, 0);
      const auto along_slots = [&](std::size_t input) {
        return graph_.integers(graph_.source(slice, input).name).at(1);
      };
      if (along_slots(1) == begin * environment_.columns &&
          along_slots(2) == environment_.sel[neighbor] * environment_.columns) {
        return table;
      }
    }
    return nullptr;
  }

  /// se_e2_a and se_e2_r. A pair of types without a network is excluded.
  void read_by_type() {
    const bool one_side = !graph_.below(shared_scope_ + "/").empty();
    for (std::int64_t centre = 0; centre < (one_side ? 1 : types_); ++centre) {
      const std::string own =
          one_side ? shared_scope_ : scope(fmt::format("filter_type_{}", centre));
      for (std::int64_t neighbor = 0; neighbor < types_; ++neighbor) {
        const bool exists =
            read_member(StoredNetwork::embedding(graph_, own, fmt::format("_{}", neighbor)),
                        table_for(own, neighbor), one_side ? neighbor : neighbor * types_ + centre);
        if (!exists && !one_side) excluded_.insert(std::minmax(centre, neighbor));
      }
    }
    if (one_side) read_mask();
    const bool is_radial = environment_.columns == 1;
    settings_["type"] = is_radial ? "se_e2_r" : "se_e2_a";
    settings_[is_radial ? "networks_by_pair" : "type_one_side"] = is_radial != one_side;
  }

  void read_angular() {
    settings_["type"] = "se_e3";
    const NodeList tables = tables_in(shared_scope_);
    std::size_t next = 0;
    for (std::int64_t low = 0; low < types_; ++low) {
      for (std::int64_t high = low; high < types_; ++high, ++next) {
        read_member(
            StoredNetwork::embedding(graph_, shared_scope_, fmt::format("_{}_{}", low, high)),
            next < tables.size() ? tables[next] : nullptr, high * (high + 1) / 2 + low);
      }
    }
  }

  /// One embedding that is told of the types. Returns whether they gate it.
  bool read_type_aware() {
    const std::optional<StoredNetwork> network =
        StoredNetwork::embedding(graph_, shared_scope_, "");
    const NodeList tables = tables_in(shared_scope_);
    if (!read_member(network, tables.empty() ? nullptr : tables[0], 0)) return false;
    read_mask();
    if (!network) return read_fixed_gates(*tables[0]);
    for (const bool one_side : {false, true}) {
      const auto gate = StoredNetwork::embedding(graph_, shared_scope_,
                                                 one_side ? "_one_side_ebd" : "_two_side_ebd");
      if (!gate) continue;
      gate->place(blueprint_, path_ + ".gate");
      settings_["type_one_side"] = one_side;
      // Only the gate may have a layer that shows the timesteps.
      if (gate->settings(Json()).at("resnet_dt") == true) settings_["resnet_dt"] = true;
      return true;
    }
    settings_["type_one_side"] = network->inputs() == 1 + type_width_;
    return false;
  }

  /// The graph has a row for each centre type and then neighbour type, "none" included for both.
  bool read_fixed_gates(const NodeDef& table) {
    const NodeDef* node = &graph_.source(table, 4);
    while (node->op != "Const") node = &graph_.source(*node, 0);
    Tensor gates = constant(graph_.array(node->name));
    const bool one_side = gates.extent(0) == types_ + 1;
    if (!one_side) {
      const Tensor by_pair = reshape(gates, {types_ + 1, types_ + 1, gates.extent(-1)});
      gates = transpose(slice(by_pair, 0, 0, types_), {1, 0, 2});
    }
    blueprint_.place(path_ + ".fixed_gates", evaluate_on_cpu(gates));
    settings_["type_one_side"] = one_side;
    return true;
  }

  /// Exclusions that are applied to the rows come from a constant of ones and zeros, by type pair.
  void read_mask() {
    const std::int64_t width = types_ + (environment_.shares_slots ? 1 : 0);
    for (const NodeDef* node : graph_.definition.ancestors(entry_)) {
      if (node->op != "Const" ||
          node->get<StoredTensor>("value").lengths != Integers{types_, width})
        continue;
      const Array array = graph_.array(node->name);
      const std::vector<double> mask = array.to_vector();
      const auto is_bit = [](double value) { return value == 0 || value == 1; };
      if (!is_floating(array.dtype()) || !node->name.starts_with(graph_.prefix + "Const") ||
          !std::ranges::all_of(mask, is_bit))
        continue;
      for (std::int64_t at = 0; at < array.size(); ++at) {
        if (mask[at] == 0) excluded_.insert(std::minmax({at / width, at % width}));
      }
    }
  }

  /// In the script's order, if it has the same ones.
  Json listed_exclusions() const {
    Json given = hint(script_, "exclude_types", Json::array());
    const auto is_given = [&](const auto& pair) {
      return std::ranges::count(given, Json(pair)) +
                 std::ranges::count(given, Json(std::pair(pair.second, pair.first))) >
             0;
    };
    if (given.size() == excluded_.size() && std::ranges::all_of(excluded_, is_given)) return given;
    return excluded_;
  }

  /// The width of the slice that the last product takes.
  void read_axes() {
    for (const NodeDef* product : graph_.with_operation("BatchMatMul")) {
      const NodeDef& slice = graph_.source(*product, 1);
      if (slice.op != "Slice" || &graph_.source(slice, 0) != &graph_.source(*product, 0)) continue;
      if (std::ranges::count(graph_.definition.ancestors({&slice}), &node_) == 0) continue;
      const NodeDef& mean = graph_.source(*product, 0);
      if (mean.op == "RealDiv" && graph_.source(mean, 1).op == "Cast" &&
          std::llround(graph_.array(mean, 1).item()) != environment_.slots) {
        throw Error("original_sel, a sel that was changed after training, is not implemented");
      }
      settings_["axis_neuron"] = graph_.integers(graph_.source(slice, 2).name).at(2);
      return;
    }
    throw Error("the rows of '{}' are combined in no way that is implemented", node_.name);
  }

  const FrozenGraph& graph_;
  const NodeDef& node_;
  StoredEnvironment environment_;
  std::int64_t types_;
  std::string suffix_, path_, shared_scope_;
  Json script_;
  std::int64_t type_width_;
  Blueprint& blueprint_;

  Json settings_;
  /// Where the rows enter a member of the embedding.
  NodeList entry_;
  std::vector<std::pair<std::int64_t, StoredTable>> tables_;
  std::set<std::pair<std::int64_t, std::int64_t>> excluded_;
};

/// A lone DPA-1 keeps a linear layer itself, as it does in the other back ends.
void read_type_embedding(const FrozenGraph& graph, const StoredNetwork& network,
                         Blueprint& blueprint) {
  const Json script = hint(graph.script(), "type_embedding", Json::object());
  Json& descriptor = blueprint.settings["descriptor"];
  Json settings = network.settings(script);
  const StoredNetwork::Layer& first = network.layers[0];
  const Json codes{{"use_econf_tebd", network.inputs() != graph.type_count()},
                   {"use_tebd_bias", first.bias.has_value()}};
  if (descriptor.contains("attn_layer") && script.empty() && network.layers.size() == 1 &&
      network.activation == "none" && !first.timestep &&
      settings["precision"] == descriptor["precision"]) {
    descriptor.update(codes);
    descriptor["tebd_dim"] = network.outputs();
    return network.place(blueprint, "descriptor.type_embedding");
  }
  settings.update(codes);
  blueprint.settings["type_embedding"] = settings;
  network.place(blueprint, "descriptor.type_network");
  if (settings["resnet_dt"] == true && !first.timestep) {
    const std::int64_t width = first.weight.dims()[1];
    blueprint.place("descriptor.type_network.layers.0.timestep",
                    Array({width}, std::vector(width, 1.0)));
  }
}

}  // namespace

void read_descriptor(const FrozenGraph& graph, Blueprint& blueprint) {
  const std::optional<StoredNetwork> types =
      StoredNetwork::embedding(graph, graph.named("type_embed_net"), "");
  const Json script = hint(graph.script(), "descriptor", Json::object());
  const Json scripts = hint(script, "list", Json::array());
  const auto environments = find_environments(graph);
  const bool is_hybrid = environments.size() > 1 || environments[0].first != graph.suffix;
  Json list = Json::array();
  for (const auto& [suffix, node] : environments) {
    const std::size_t index = list.size();
    list.push_back(
        DescriptorReader(graph, *node, suffix,
                         is_hybrid ? fmt::format("descriptor.list.{}", index) : "descriptor",
                         index < scripts.size() ? scripts[index] : script,
                         types ? types->outputs() : 0, blueprint)
            .read());
  }
  blueprint.settings["descriptor"] = is_hybrid ? Json{{"type", "hybrid"}, {"list", list}} : list[0];
  if (types) read_type_embedding(graph, *types, blueprint);
}

}  // namespace deepwell::tensorflow
