#include "deepwell/atoms/virtual_atoms.h"

#include "deepwell/base/error.h"

namespace deepwell {

void add_virtual_atoms(const Frame& frame, std::span<const double> scales, Frame& doubled) {
  const std::vector<double>* spins = frame.find(spin_field().name);
  if (spins == nullptr) throw Error("{}: the model needs spin, which is missing", frame.origin);
  if (std::ssize(*spins) != 3 * frame.size() || std::ssize(frame.positions) != frame.size()) {
    throw Error("{}: {} types for {} positions and {} components of spins", frame.origin,
                frame.size(), frame.positions.size(), spins->size());
  }
  doubled.types = frame.types;
  doubled.positions = frame.positions;
  doubled.cell = frame.cell;
  doubled.origin = frame.origin;
  doubled.virtual_atoms = frame.size();
  const auto type_count = static_cast<std::int32_t>(scales.size());
  for (std::int64_t atom = 0; atom < frame.size(); ++atom) {
    const std::int32_t type = frame.types[atom];
    if (type < 0 || type >= type_count) {
      throw Error("{}: an atom has type {}, but the model has {} types", frame.origin, type,
                  type_count);
    }
    doubled.types.push_back(type + type_count);
    Vector3& position = doubled.positions.emplace_back(frame.positions[atom]);
    for (int axis = 0; axis < 3; ++axis) position[axis] += scales[type] * (*spins)[3 * atom + axis];
  }
}

std::vector<System> with_virtual_atoms(std::span<const System> systems,
                                       std::span<const double> scales) {
  std::vector<System> all(systems.size());
  for (std::size_t index = 0; index < systems.size(); ++index) {
    for (const Frame& frame : systems[index].frames) {
      add_virtual_atoms(frame, scales, all[index].frames.emplace_back());
    }
  }
  return all;
}

}  // namespace deepwell
