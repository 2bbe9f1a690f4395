#include "deepwell/formats/deepmd/kinds/dpa4_tables.h"

#include <fmt/format.h>

namespace deepwell::deepmd {
namespace {

template <class T>
Array list_of(const std::vector<T>& values) {
  return Array({std::ssize(values)}, values);
}

/// function(l, m) for each harmonic of the degrees from `first` to `last`.
template <class Function>
Array by_harmonic(std::int64_t first, std::int64_t last, Function function) {
  std::vector<decltype(function(first, first))> values;
  for (std::int64_t l = first; l <= last; ++l) {
    for (std::int64_t m = -l; m <= l; ++m) values.push_back(function(l, m));
  }
  return list_of(values);
}

/// The degree of each harmonic, counted from the first.
Array degree_index(std::int64_t first, std::int64_t last) {
  return by_harmonic(first, last, [&](std::int64_t l, std::int64_t) { return l - first; });
}

/// Tables of the modules that act on atoms, which their weights give away.
void add_atom_tables(State& tables, const Part& part) {
  for (const std::string& name : part.own_names()) {
    const Dims& dims = part.own(name).dims();
    const std::string module = name.substr(0, name.rfind('.') + 1);
    const std::int64_t degree = dims[0] - 1;
    const bool is_norm = name.ends_with(".adam_scale") && dims.rank() == 3;
    if (is_norm ||
        (name.ends_with(".degree_weight") && name.find(".frame_") == std::string::npos)) {
      tables[module + "expand_index"] = degree_index(0, degree);
    }
    if (is_norm) {
      tables[module + "balance_weight"] = by_harmonic(0, degree, [&](std::int64_t l, std::int64_t) {
        return 1 / static_cast<double>((2 * l + 1) * dims.count());
      });
    }
    if (!module.ends_with(".so3_linear_1.")) continue;
    const std::string activation = name.substr(0, name.rfind("so3_linear_1")) + "act.";
    if (!part.has_own(activation + "scalar_gate.weight")) {
      tables[activation + "expand_index"] = degree_index(1, degree);
    }
  }
}

/// Tables of one block's edges. They number the rows (m, sign, l) of a message.
void add_edge_tables(State& tables, const Dpa4Settings& settings, std::size_t block) {
  const auto [degree, order] = settings.bands()[block];
  const std::int64_t rows = (degree + 1) * (2 * order + 1) - order * (order + 1);
  Integers axial, negative, positive, gates, entries, places;
  std::int64_t row = 0;
  std::int64_t first_entry = 0;
  for (std::int64_t m = 0; m <= order; ++m) {
    const std::int64_t count = degree + 1 - m;
    for (Integers* side : m == 0 ? std::vector{&axial} : std::vector{&negative, &positive}) {
      for (std::int64_t from = 0; from < count; ++from) {
        side->push_back(row + from);
        if (m + from > 0) gates.push_back(m + from - 1);
        for (std::int64_t to = 0; to < count; ++to) {
          entries.push_back(first_entry + from * count + to);
          places.push_back((row + to) * rows + row + from);
        }
      }
      row += count;
    }
    first_entry += count * count;
  }

  const std::string prefix = fmt::format("blocks.{}.so2_conv.", block);
  if (settings.radial_so2_mode != "none") {
    tables[prefix + "radial_degree_mixer.kernel_compact_index"] = list_of(entries);
    tables[prefix + "radial_degree_mixer.kernel_dense_index"] = list_of(places);
  }
  for (std::int64_t layer = 0; layer < settings.mixing_layers; ++layer) {
    const std::string linear = fmt::format("{}so2_linears.{}.", prefix, layer);
    tables[linear + "m0_idx"] = list_of(axial);
    tables[linear + "neg_indices"] = list_of(negative);
    tables[linear + "pos_indices"] = list_of(positive);
    if (layer + 1 == settings.mixing_layers) continue;
    tables[fmt::format("{}non_linearities.{}.expand_index", prefix, layer)] = list_of(gates);
  }
}

void add_wigner_tables(State& tables, const std::string& module) {
  tables[module + ".l1_perm"] = list_of(Integers{1, 2, 0});
  tables[module + ".l1_sign_outer"] =
      Array({3, 3}, std::vector<double>{1, 1, -1, 1, 1, -1, -1, -1, 1});
}

}  // namespace

State dpa4_tables(const Dpa4Settings& settings, const Part& part) {
  State tables{{"mean", Array()}, {"stddev", Array()}};
  add_wigner_tables(tables, "wigner_calc");
  const std::int64_t degree = settings.first_degree();
  if (settings.use_env_seed && degree > 0) {
    tables["gie.non_scalar_row_index"] =
        by_harmonic(1, degree, [](std::int64_t l, std::int64_t m) { return l * l + l + m; });
    tables["gie.zonal_m0_col_index_for_row"] =
        by_harmonic(1, degree, [](std::int64_t l, std::int64_t) { return l * l + l; });
    tables["gie.radial_slot_index_for_row"] = degree_index(1, degree);
    if (settings.extra_node_l > 0) add_wigner_tables(tables, "gie_zonal_wigner_calc");
  }
  add_atom_tables(tables, part);
  for (std::size_t block = 0; block < settings.bands().size(); ++block) {
    add_edge_tables(tables, settings, block);
  }
  return tables;
}

}  // namespace deepwell::deepmd
