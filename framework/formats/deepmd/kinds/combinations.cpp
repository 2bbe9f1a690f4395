#include <algorithm>
#include <cmath>

#include "deepwell/base/error.h"
#include "deepwell/formats/deepmd/kinds.h"
#include "deepwell/formats/deepmd/layers.h"
#include "deepwell/potential/atomic/pair_spline.h"
#include "deepwell/potential/model.h"

namespace deepwell::deepmd {
namespace {

/// A tree holds a table's numbers, and not the name of its file.
constexpr const char* kUnnamedTable = "table.txt";

Json pair_table_settings(const Json& tree) {
  expect(tree, "@version", {1, 2});
  Json settings = model_settings(tree);
  settings.update(pick(tree, {"rcut", "sel"}));
  settings["tab_file"] = kUnnamedTable;
  settings["tab_pieces"] = tree.at("tab").at("nspline");
  return settings;
}

void describe_pair_table(const Part& root, const Json& settings) {
  const Part part = describe_model(root, settings);
  part.set("rcut", settings.at("rcut"));
  part.set("sel", slot_count(settings.at("sel")));

  const Part table = part.child({"tab", "", ""});
  const PairSpline spline{table.own("grid"), table.own("coefficients")};
  const auto grid = spline.grid.as<double>();
  const std::int64_t pieces = spline.coefficients.dims()[2];
  const auto layout = [&] {
    return std::vector{grid[0], grid[1], static_cast<double>(pieces),
                       static_cast<double>(part.types().count)};
  };
  const std::vector<double> found =
      table.exchange("tab_info", "tab_info", Array({4}, layout())).to_vector();
  std::copy_n(found.begin(), 2, grid.begin());
  if (found != layout() || grid[1] <= 0) throw Error("a pair table's tab_info is not valid");
  // A tree has the coefficients as one list, and a state dict with their axes.
  const Array data = table.is_state_dict() ? spline.coefficients
                                           : spline.coefficients.view({spline.coefficients.size()});
  data.assign(table.exchange("tab_data", "tab_data", data));

  table.classify("PairTab", 1);
  table.note("rmin", grid[0]);
  table.note("rmax", grid[0] + static_cast<double>(pieces) * grid[1]);
  table.note("hh", grid[1]);
  table.note("rcut", settings.at("rcut"));
  table.set("ntypes", part.types().count);
  table.set("nspline", pieces);
  table.overlook({"@variables/vdata"});
  if (table.is_writing()) table.exchange("vdata", "", sample_knots(spline));
}

NeighborRule rule_of(const Json& settings) {
  ModelSettings model;
  Options::read(settings, [&](Options& options) { model.declare(options); });
  return widest_rule(model.atomic->reaches());
}

/// DeePMD-kit cuts the list of each part from that of the part with the next larger cutoff.
void check_exportable(const Json& parts) {
  std::vector<std::pair<double, std::int64_t>> lists;
  lists.reserve(parts.size());
  for (const Json& part : parts) {
    if (part.contains("models") || !part.value("use_srtab", Json()).is_null()) {
      throw Error("DeePMD-kit cannot combine a model that has parts itself");
    }
    const NeighborRule rule = rule_of(part);
    if (!rule.capacity_by_type.empty()) {
      throw Error("DeePMD-kit combines only descriptors that embed the types, which {} does not",
                  part.at("descriptor").at("type").dump());
    }
    lists.emplace_back(rule.cutoff, rule.capacity);
  }
  std::ranges::sort(lists);
  if (!std::ranges::is_sorted(lists, {}, [](const auto& list) { return list.second; })) {
    throw Error(
        "DeePMD-kit cannot combine models of which one has a smaller rcut and a larger sel");
  }
}

Part describe_parts(const Part& root, const Json& settings, const Json& parts) {
  if (root.is_writing()) check_exportable(parts);
  Part whole = describe_model(root, settings);
  for (std::int64_t index = 0; index < std::ssize(parts); ++index) {
    model_kinds().describe(whole.child("models").item(index), parts.at(index));
  }
  return whole;
}

Json linear_settings(const Json& tree) {
  expect(tree, "@version", {1, 2, 3});
  Json settings = model_settings(tree);
  settings.update(pick(tree, {"weights"}));
  for (const Json& part : tree.at("models")) {
    settings["models"].push_back(model_kinds().settings(part));
  }
  return settings;
}

void describe_linear_model(const Part& root, const Json& settings) {
  const Part part = describe_parts(root, settings, settings.at("models"));
  part.classify("Model", 3);
  part.set_from(settings, {"weights"});
}

}  // namespace

Json short_range_settings(const Json& tree) {
  expect(tree, "@version", {1, 2});
  Json settings = model_kinds().settings(tree.at("models").at(0));
  settings.update(model_settings(tree));
  settings.update(pick(tree, {"sw_rmin", "sw_rmax", "smin_alpha"}));
  settings["use_srtab"] = kUnnamedTable;
  settings["tab_pieces"] = tree.at("models").at(1).at("tab").at("nspline");
  return settings;
}

void describe_short_range(const Part& root, const Json& settings) {
  const Json unrestricted{{"atom_exclude_types", Json::array()},
                          {"pair_exclude_types", Json::array()}};
  Json network = pick(settings, {"type", "descriptor", "fitting_net"});
  network.update(unrestricted);
  const NeighborRule rule = rule_of(network);
  Json table{{"type", "pairtab"},
             {"tab_file", kUnnamedTable},
             {"rcut", rule.cutoff},
             {"sel", std::min(rule.capacity, kMaxSel)}};
  table.update(unrestricted);

  const Part part = describe_parts(root, settings, Json::array({network, table}));
  part.note("type", "zbl");
  part.note("weights", "mean");
  part.set_from(settings, {"sw_rmin", "sw_rmax", "smin_alpha"});
}

Kind pair_table_kind() {
  return {"pairtab", {"pairtab"}, pair_table_settings, describe_pair_table};
}

Kind linear_model_kind() {
  // DeePMD-kit writes the second name, but its PyTorch back end reads only the first.
  return {"linear_ener", {"linear_ener", "linear"}, linear_settings, describe_linear_model};
}

}  // namespace deepwell::deepmd
