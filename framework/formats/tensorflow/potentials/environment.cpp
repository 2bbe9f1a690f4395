#include "deepwell/tensorflow/potentials/environment.h"

#include <algorithm>

namespace deepwell::tensorflow {

StoredEnvironment::StoredEnvironment(const NodeDef& node)
    : shares_slots(node.op.ends_with("Mix")),
      columns(node.op.ends_with('R') ? 1 : 4),
      rcut(node.get<double>(columns == 1 ? "rcut" : "rcut_r")),
      rcut_smth(node.get<double>(columns == 1 ? "rcut_smth" : "rcut_r_smth")),
      sel(node.get<Integers>(columns == 1 ? "sel" : "sel_a")) {
  for (const std::int64_t count : sel) {
    if (count < 0 || count > kMaxSel) throw Error("'{}' has a sel of {}", node.name, count);
    slots += count;
  }
  const Integers radial = node.get("sel_r", Integers());
  if (std::ranges::count(radial, 0) != std::ssize(radial))
    throw Error("a sel_r other than 0 is not implemented");
}

std::vector<std::pair<std::string, const NodeDef*>> find_environments(const FrozenGraph& graph) {
  std::vector<std::pair<std::string, const NodeDef*>> found;
  const std::vector<std::string_view> operations = split(kEnvironmentOperations, '|');
  const std::string start = graph.prefix + "descrpt_attr";
  for (const NodeDef* node : graph.nodes()) {
    if (std::ranges::count(operations, node->op) == 0) continue;
    const std::string& mean = graph.source(*node, 5).name;
    if (!mean.starts_with(start))
      throw Error("'{}' takes its statistics from '{}'", node->name, mean);
    found.emplace_back(mean.substr(start.size(), mean.rfind('/') - start.size()), node);
  }
  if (found.empty())
    throw Error("a model without a descriptor is not implemented for frozen graphs");
  std::ranges::sort(found, {},
                    [](const auto& entry) { return std::pair(entry.first.size(), entry.first); });
  return found;
}

bool read_statistics(const FrozenGraph& graph, const NodeDef& node, const std::string& path,
                     Blueprint& blueprint) {
  const StoredEnvironment environment(node);
  const std::int64_t types = graph.type_count();
  const std::int64_t columns = environment.columns;
  const std::int64_t row = environment.slots * columns;
  const auto column_of = [&](std::size_t input, std::int64_t first, std::int64_t last) {
    const Array all = graph.array(node, input).converted(DType::float64);
    const std::string& name = graph.source(node, input).name;
    if (all.dims() != Dims{types, row})
      throw Error("'{}' has shape {}, which does not fit sel", name, all.dims());
    std::vector<double> by_type(types);
    for (std::int64_t at = 0; at < all.size(); ++at) {
      if (at % columns < first || at % columns > last) continue;
      by_type[at / row] = all.as<double>()[at / row * row + first];
      if (all.as<double>()[at] == by_type[at / row]) continue;
      throw Error("'{}' differs between slots or directions, which is not implemented", name);
    }
    return by_type;
  };
  constexpr std::size_t kMean = 5;
  constexpr std::size_t kDeviation = 6;
  const std::vector<double> mean = column_of(kMean, 0, 0);
  const bool has_mean = std::ranges::count(mean, 0) < types;
  const auto place = [&](const char* name, const std::vector<double>& values) {
    blueprint.place(path + ".environment." + name, Array({types}, values));
  };
  place("mean", mean);
  place("deviation", column_of(kDeviation, 0, 0));
  if (columns == 1) return has_mean;
  place("direction_deviation", column_of(kDeviation, 1, 3));
  if (std::ranges::count(column_of(kMean, 1, 3), 0) != types) {
    throw Error("a t_avg other than 0 for the directions is not implemented");
  }
  return has_mean;
}

}  // namespace deepwell::tensorflow
