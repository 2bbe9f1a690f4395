#pragma once

#include <deepwell.h>

#include <array>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "settings.h"

namespace deepwell::lammps {

/// The name of the types that the model ignores.
inline constexpr std::string_view kNull = "NULL";

/// This rank's share of what a model predicts, in LAMMPS's units.
struct Share {
  double energy = 0;
  std::array<double, 9> virial{};
  std::vector<double> atom_energies;  // [own atom]
  std::vector<double> forces;         // [atom, 3], for ghosts too.
  std::vector<double> atom_virials;   // [atom, 9]. Empty unless asked for.
};

/// One model, as it applies to LAMMPS's atom types.
class Potential {
 public:
  Potential(std::string path, const Settings& settings, Units units);

  const std::string& path() const { return path_; }
  const deepwell_info& info() const { return *deepwell_describe(model_.get()); }

  /// Its elements or, if it has no names, "0", "1" and so on.
  const std::vector<std::string>& type_names() const { return type_names_; }
  /// `names` has one of those, or kNull, for each of LAMMPS's types.
  void map_types(std::span<const std::string> names);
  /// The element of this model that a mass in LAMMPS's units clearly belongs to, rather than to the
  /// element of `type`. Null if there is none.
  const char* rival_element(int type, double mass) const;

  /// `domain` has LAMMPS's types, `first_type` included.
  const Share& evaluate(deepwell_domain domain, bool atom_virials);

 private:
  std::string path_;
  Units units_;
  std::unique_ptr<deepwell_model, decltype(&deepwell_free)> model_{nullptr, deepwell_free};
  std::vector<std::string> type_names_;
  std::vector<std::int32_t> type_map_;  // [LAMMPS's type], -1 for kNull and for the unused 0.
  std::vector<std::int32_t> types_;     // [atom]
  Share share_;
};

}  // namespace deepwell::lammps
