#include "deepwell/datasets/fields.h"

#include <algorithm>

#include "deepwell/base/error.h"

namespace deepwell::datasets {
namespace {

std::string replace_prefix(std::string_view name, std::string_view from, std::string_view to) {
  return name.starts_with(from) ? std::string(to).append(name.substr(from.size()))
                                : std::string(name);
}

}  // namespace

std::string short_name(std::string_view name) { return replace_prefix(name, "atomic_", "atom_"); }

std::string long_name(std::string_view name) { return replace_prefix(name, "atom_", "atomic_"); }

Selection::Selection(const Field& field, std::span<const std::string> type_map) : field_(field) {
  if (field.type_map.empty() || type_map.empty()) {
    types_ = field.selected_types;
    return;
  }
  for (const std::int32_t selected : field.selected_types) {
    for (std::int32_t type = 0; type < std::ssize(type_map); ++type) {
      if (type_map[type] == field.type_map.at(selected)) types_.push_back(type);
    }
  }
}

bool Selection::contains(std::int32_t type) const {
  return std::ranges::find(types_, type) != types_.end();
}

std::int64_t Selection::count(const Frame& frame) const {
  return std::ranges::count_if(frame.types, [&](std::int32_t type) { return contains(type); });
}

std::vector<double> Selection::spread(std::span<const double> values, const Frame& frame) const {
  if (count(frame) * field_.width != std::ssize(values)) {
    throw Error("{}: {} has {} numbers, but {} atoms are of the selected types", frame.origin,
                field_.name, values.size(), count(frame));
  }
  std::vector<double> all(frame.size() * field_.width);
  for (std::int64_t atom = 0; atom < frame.size(); ++atom) {
    if (!contains(frame.types[atom])) continue;
    std::ranges::copy(values.first(field_.width), all.begin() + atom * field_.width);
    values = values.subspan(field_.width);
  }
  return all;
}

}  // namespace deepwell::datasets
