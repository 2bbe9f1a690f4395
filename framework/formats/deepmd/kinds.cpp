#include "deepwell/formats/deepmd/kinds.h"

#include <algorithm>

#include "deepwell/base/error.h"

namespace deepwell::deepmd {

Json Kinds::settings(const Json& tree) const {
  const auto type = tree.at("type").get<std::string>();
  for (const Kind& kind : kinds_) {
    if (std::ranges::count(kind.tree_types, type) == 0) continue;
    Json settings{{"type", kind.name}};
    settings.update(within(type, [&] { return kind.settings(tree); }));
    return settings;
  }
  throw Error("the type {} is not implemented", type);
}

void Kinds::describe(const Part& part, const Json& settings) const {
  const auto type = settings.at("type").get<std::string>();
  const auto kind = std::ranges::find(kinds_, type, &Kind::name);
  if (kind == kinds_.end()) throw Error("DeePMD-kit has nothing like the type {}", type);
  part.note("type", kind->tree_types[0]);
  kind->describe(settings.contains("precision") ? part.with_precision(settings) : part, settings);
}

const Kinds& model_kinds() {
  static const Kinds kinds{
      linear_model_kind(),
      pair_table_kind(),
      standard_model_kind(),
      dpa4_model_kind(),
  };
  return kinds;
}

const Kinds& descriptor_kinds() {
  static const Kinds kinds{
      dpa4_kind(),        se_e2_a_kind(), se_e2_r_kind(), se_e3_tebd_kind(), dpa1_kind(),
      se_atten_v2_kind(), dpa2_kind(),    dpa3_kind(),    hybrid_kind(),     se_e3_kind(),
  };
  return kinds;
}

const Kinds& fitting_kinds() {
  static const Kinds kinds{
      gated_fitting_kind(), energy_fitting_kind(), dipole_fitting_kind(),
      polar_fitting_kind(), dos_fitting_kind(),    property_fitting_kind(),
  };
  return kinds;
}

}  // namespace deepwell::deepmd
