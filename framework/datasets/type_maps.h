#pragma once

#include <span>

#include "deepwell/atoms/frame.h"

namespace deepwell {

/// The elements that the systems name, in order of first appearance. Empty if none names any.
std::vector<std::string> joint_type_map(std::span<const System> systems);

/// Renumbers the system's types to follow `type_map`, by name. A system without names keeps its
/// numbers, which must fit. Throws if an atom is of an element that `type_map` lacks.
void apply_type_map(System& system, const std::vector<std::string>& type_map);

}  // namespace deepwell
