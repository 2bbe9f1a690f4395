#pragma once

#include <span>

#include "deepwell/atoms/frame.h"

namespace deepwell::datasets {

/// "atom_dos" for "atomic_dos". Other names stay as they are.
std::string short_name(std::string_view name);

/// "atomic_dos" for "atom_dos".
std::string long_name(std::string_view name);

/// The atoms of a field's selected types.
class Selection {
 public:
  /// `type_map` is the data's. Types are matched by name if it and the field both have names.
  Selection(const Field& field, std::span<const std::string> type_map);

  std::int64_t count(const Frame& frame) const;

  /// [atom, width] from [selected atom, width], with zeros for the others.
  std::vector<double> spread(std::span<const double> values, const Frame& frame) const;

 private:
  bool contains(std::int32_t type) const;

  const Field& field_;
  std::vector<std::int32_t> types_;  // As the data numbers them.
};

}  // namespace deepwell::datasets
