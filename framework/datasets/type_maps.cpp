#include "deepwell/datasets/type_maps.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "deepwell/base/error.h"
#include "deepwell/datasets/checks.h"
#include "deepwell/datasets/text.h"

namespace deepwell {

std::vector<std::string> joint_type_map(std::span<const System> systems) {
  std::vector<std::string> joint;
  std::set<std::string_view> seen;
  for (const System& system : systems) {
    for (const std::string& element : system.type_map) {
      if (seen.insert(element).second) joint.push_back(element);
    }
    within(system.name, [&] { datasets::check_type_count(joint.size()); });
  }
  return joint;
}

void apply_type_map(System& system, const std::vector<std::string>& type_map) {
  const bool named = !system.type_map.empty();
  std::vector<std::int32_t> renumbered;  // By old type. An unknown element lands past the end.
  renumbered.reserve(system.type_map.size());
  for (const std::string& element : system.type_map) {
    renumbered.push_back(
        static_cast<std::int32_t>(std::ranges::find(type_map, element) - type_map.begin()));
  }
  for (Frame& frame : system.frames) {
    for (std::int32_t& type : frame.types) {
      const std::int32_t new_type = named ? renumbered.at(type) : type;
      if (new_type >= std::ssize(type_map)) {
        throw Error("{}: {} is not in the type map [{}]", frame.origin,
                    named ? "element " + datasets::excerpt(system.type_map[type])
                          : fmt::format("type {}", type),
                    fmt::join(type_map, ", "));
      }
      type = new_type;
    }
  }
  system.type_map = type_map;
}

}  // namespace deepwell
