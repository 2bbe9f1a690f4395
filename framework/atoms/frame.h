#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "deepwell/atoms/cell.h"

namespace deepwell {

/// Of a model, and of the data that it is given.
inline constexpr std::int64_t kMaxTypes = 1024;

/// A quantity that frames may carry: a label, or an input besides the geometry.
struct Field {
  /// As in DeePMD-kit's file names: energy (eV), force (eV/Å), virial (eV; xx xy xz yx ... zz),
  /// fparam, aparam, atom_ener, atom_pref, numb_copy, dipole and so on. A name that starts with
  /// atom_ also finds atomic_, and the other way round.
  std::string name;
  std::int64_t width = 1;  // Numbers per atom, or per frame. With 0, a file may give any count.
  bool per_atom = false;
  /// If there are any, a file may give a per-atom field for the atoms of these types alone, and the
  /// others get zeros.
  std::vector<std::int32_t> selected_types;
  /// What `selected_types` are positions in. Empty if the numbers are the data's own.
  std::vector<std::string> type_map;
};

/// One configuration of atoms. It holds no padding atoms.
struct Frame {
  std::vector<std::int32_t> types;  // [atom], positions in a type map.
  std::vector<Vector3> positions;   // [atom], Å, not necessarily inside the cell.
  Cell cell;
  /// By Field::name: [atom, width] or [width]. A label that is missing has no entry.
  std::map<std::string, std::vector<double>, std::less<>> fields;
  /// Where it came from, for messages: "data/set.001, frame 7". Frames count from 0.
  std::string origin;
  /// How many of the last atoms are virtual (virtual_atoms.h). Those may coincide with others.
  std::int64_t virtual_atoms = 0;

  std::int64_t size() const { return std::ssize(types); }

  const std::vector<double>* find(std::string_view name) const {
    const auto entry = fields.find(name);
    return entry == fields.end() ? nullptr : &entry->second;
  }
};

/// The frames of one folder, HDF5 group, XYZ file or part of an LMDB. They may differ in size and
/// composition.
struct System {
  std::string name;  // The path, as the user wrote it or as it was found.
  /// The element of each type. Empty if the data gives only numbers.
  std::vector<std::string> type_map;
  std::vector<Frame> frames;
  /// The arrays, keys and columns of its files that no field asked for.
  std::vector<std::string> unread;
};

}  // namespace deepwell
