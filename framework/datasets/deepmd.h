#pragma once

#include <span>

#include "deepwell/atoms/frame.h"
#include "deepwell/datasets/store.h"

namespace deepwell::datasets {

/// Adds the name of a stored array to System::unread, unless it is geometry or one of `fields`.
void note_unread(std::string_view name, std::span<const Field> fields, System& system);

/// Warns of a store that lacks only type.raw to be one.
bool is_deepmd_system(const Store& store);

/// Reads the set.* below `store` or, if there are none, its .raw tables.
System read_deepmd_system(const Store& store, std::span<const Field> fields);

/// Reads arrays that describe one frame: atom_types, coord, box if it is periodic, and the fields.
Frame read_lone_frame(const NamedArrays& arrays, const std::vector<std::string>& type_map,
                      std::span<const Field> fields);

}  // namespace deepwell::datasets
