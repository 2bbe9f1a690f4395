#include "deepwell/datasets/deepmd.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "deepwell/base/error.h"
#include "deepwell/base/log.h"
#include "deepwell/datasets/checks.h"
#include "deepwell/datasets/fields.h"

namespace deepwell::datasets {
namespace {

constexpr double kPadding = -1;  // The type of an atom that only fills a slot.

/// What the sets of a system have in common.
struct Layout {
  std::vector<double> types;  // [slot]. A mixed-type system has placeholders here.
  std::span<const std::string> type_map;
  bool periodic = true;
  bool mixed = false;
  bool lone = false;  // There is one frame, and `types` may have padding.

  std::int64_t type_count() const {
    return type_map.empty() ? std::numeric_limits<std::int32_t>::max() : std::ssize(type_map);
  }
  std::int64_t slots() const { return std::ssize(types); }
};

/// Equally long runs of numbers, one for each frame.
struct Rows {
  std::vector<double> values;  // [frame, width]
  std::int64_t width = 1;

  std::int64_t count() const { return std::ssize(values) / width; }
  std::span<const double> operator[](std::int64_t frame) const {
    return std::span(values).subspan(frame * width, width);
  }
};

/// One batch of frames: the .npy arrays of a set.*, the .raw tables beside type.raw, or a lone
/// frame.
class Set {
 public:
  Set(const NamedArrays& store, std::string suffix, const Layout& layout)
      : store_(store), suffix_(std::move(suffix)), layout_(layout) {}

  void append_to(std::vector<Frame>& frames, std::span<const Field> fields) {
    if (layout_.lone) frame_count_ = 1;
    const Rows coordinates = read({"coord", 3, true});
    frame_count_ = coordinates.count();
    types_ = layout_.mixed ? read({"real_atom_types", 1, true}) : Rows{};
    frames.resize(frames.size() + coordinates.count());
    const auto added = std::span(frames).last(coordinates.count());

    for (std::int64_t index = 0; Frame& frame : added) {
      frame.origin =
          layout_.lone ? store_.path() : fmt::format("{}, frame {}", store_.path(), index);
      within(frame.origin, [&] { place_atoms(frame, types_of(index), coordinates[index]); });
      ++index;
    }
    if (layout_.periodic) read_cells(added);
    for (const Field& field : fields) {
      if (store_.contains(stored_name(field))) read_field(with_width(field), added);
    }
    std::ranges::for_each(added, check_frame);
  }

 private:
  /// As in DeePMD-kit, atom_NAME comes before atomic_NAME.
  std::string stored_name(const Field& field) const {
    const std::string name = short_name(field.name) + suffix_;
    return store_.contains(name) ? name : long_name(name);
  }

  Field with_width(Field field) const {
    if (field.width > 0) return field;
    const std::int64_t rows = frame_count_.value() * (field.per_atom ? layout_.slots() : 1);
    field.width = std::max<std::int64_t>(
        1, std::ssize(store_.numbers(stored_name(field)).values) / std::max<std::int64_t>(rows, 1));
    return field;
  }

  /// A per-atom field is given for every slot or else, if that is not 0, for `selected` atoms.
  Rows read(const Field& field, std::int64_t selected = 0) const {
    const std::string name = stored_name(field);
    if (!store_.contains(name)) throw Error("{}: {} is missing", store_.path(), name);
    auto [shape, values] = store_.numbers(name);
    if (values.empty()) throw Error("{}: {} is empty", store_.path(), name);
    const bool is_partial =
        selected > 0 && std::ssize(values) == frame_count_.value_or(0) * selected * field.width;
    const std::int64_t atoms = is_partial ? selected : layout_.slots();
    const std::int64_t width = field.width * (field.per_atom ? atoms : 1);
    const std::int64_t frames = frame_count_.value_or(std::ssize(values) / width);
    if (std::ssize(values) != frames * width || !in_frame_order(shape, field, frames, atoms)) {
      throw Error("{}: {} has shape ({}), but with {} atoms it should be ({}, {})", store_.path(),
                  name, fmt::join(shape, ", "), atoms,
                  frame_count_ ? fmt::to_string(frames) : "frames", width);
    }
    return {std::move(values), width};
  }

  /// The right total is not enough: a transposed array has it too, and so may coordinates for
  /// another number of atoms.
  bool in_frame_order(const std::vector<std::int64_t>& shape, const Field& field,
                      std::int64_t frames, std::int64_t atoms) const {
    if (shape.size() < 2) return true;
    std::vector<std::int64_t> long_axes = shape;
    std::erase(long_axes, 1);
    if (shape[0] == frames) {
      if (frames > 1) long_axes.erase(long_axes.begin());
      // Within a frame, (3, atom) has the size of (atom, 3).
      return !field.per_atom || atoms == 1 || long_axes.size() < 2 || long_axes[0] == atoms;
    }
    if (frame_count_ && long_axes.size() == 1) return true;  // One row or one column.
    if (!field.per_atom) return frames == 1;                 // A lone 3 x 3 matrix.
    return shape[0] == frames * atoms;
  }

  /// [slot]
  std::span<const double> types_of(std::int64_t frame) const {
    return layout_.mixed ? types_[frame] : layout_.types;
  }

  void place_atoms(Frame& frame, std::span<const double> types,
                   std::span<const double> coordinates) const {
    const auto atoms = std::ssize(types) - std::ranges::count(types, kPadding);
    frame.types.reserve(atoms);
    frame.positions.reserve(atoms);
    for (std::size_t slot = 0; slot < types.size(); ++slot) {
      const double type = types[slot];
      if ((layout_.mixed || layout_.lone) && type == kPadding) continue;
      if (type != std::floor(type) || type < 0 ||
          type >= static_cast<double>(layout_.type_count())) {
        throw Error("{} gives atom {} the type {}, which is not a whole number from 0 to {}",
                    layout_.mixed  ? "real_atom_types" + suffix_
                    : layout_.lone ? "atom_types"
                                   : "type.raw",
                    slot, type, layout_.type_count() - 1);
      }
      frame.types.push_back(static_cast<std::int32_t>(type));
      std::ranges::copy(coordinates.subspan(3 * slot, 3), frame.positions.emplace_back().begin());
    }
  }

  void read_cells(std::span<Frame> frames) const {
    if (!store_.contains("box" + suffix_)) {
      throw Error("{}: box{} is missing, and the system has no nopbc file", store_.path(), suffix_);
    }
    const Rows boxes = read({"box", 9});
    for (std::int64_t index = 0; index < boxes.count(); ++index) {
      Cell& cell = frames[index].cell;
      cell.periodic = {true, true, true};
      for (int entry = 0; entry < 9; ++entry) {
        cell.vectors[entry / 3][entry % 3] = boxes[index][entry];
      }
    }
  }

  void read_field(const Field& field, std::span<Frame> frames) const {
    const Selection selection(field, layout_.type_map);
    const Rows rows = read(field, selection.count(frames.front()));
    const bool is_partial = field.per_atom && rows.width != field.width * layout_.slots();
    for (std::int64_t index = 0; index < rows.count(); ++index) {
      const auto row = rows[index];
      if (is_partial) {
        frames[index].fields[field.name] = selection.spread(row, frames[index]);
        continue;
      }
      const auto types = types_of(index);
      std::vector<double> values;
      values.reserve(field.width * (field.per_atom ? frames[index].size() : 1));
      for (std::int64_t entry = 0; entry < rows.width; ++entry) {
        if (!field.per_atom || types[entry / field.width] != kPadding) values.push_back(row[entry]);
      }
      frames[index].fields[field.name] = std::move(values);
    }
  }

  const NamedArrays& store_;
  std::string suffix_;
  const Layout& layout_;
  std::optional<std::int64_t> frame_count_;  // The coordinates decide it.
  Rows types_;                               // [frame, slot], if the system is of mixed type.
};

std::vector<std::string> set_names(const Store& store) {
  std::vector<std::string> names;
  for (const auto& entry : store.entries()) {
    if (entry.is_store && entry.name.starts_with("set.")) names.push_back(entry.name);
  }
  std::ranges::sort(names);
  return names;
}

void note_unread_files(const Store& store, std::string_view suffix, std::span<const Field> fields,
                       System& system) {
  for (const auto& entry : store.entries()) {
    if (entry.name.ends_with(suffix)) note_unread(Path(entry.name).stem().string(), fields, system);
  }
}

}  // namespace

void note_unread(std::string_view name, std::span<const Field> fields, System& system) {
  for (const char* geometry :
       {"coord", "box", "type", "type_map", "real_atom_types", "atom_types"}) {
    if (name == geometry) return;
  }
  const auto asks = [&](const Field& field) { return short_name(field.name) == short_name(name); };
  if (std::ranges::any_of(fields, asks) || std::ranges::count(system.unread, name) > 0) return;
  system.unread.emplace(std::ranges::upper_bound(system.unread, name), name);
}

bool is_deepmd_system(const Store& store) {
  if (store.contains("type.raw")) return true;
  if (store.contains("coord.raw") || !set_names(store).empty())
    log_warning("{} is left out: it has frames, but no type.raw", store.path());
  return false;
}

System read_deepmd_system(const Store& store, std::span<const Field> fields) {
  System system{.name = store.path()};
  if (store.contains("type_map.raw")) {
    system.type_map = store.words("type_map.raw");
    if (system.type_map.empty()) throw Error("{}: type_map.raw is empty", system.name);
  }
  Layout layout{.types = store.numbers("type.raw").values,
                .type_map = system.type_map,
                .periodic = !store.contains("nopbc")};
  if (layout.types.empty()) throw Error("{}: type.raw is empty", system.name);

  const std::vector<std::string> sets = set_names(store);
  if (sets.empty()) {
    if (!store.contains("coord.raw")) {
      throw Error("{}: there is a type.raw, but neither set.* nor coord.raw", system.name);
    }
    layout.mixed = store.contains("real_atom_types.raw");
    Set(store, ".raw", layout).append_to(system.frames, fields);
    note_unread_files(store, ".raw", fields, system);
  } else {
    // If one set has its own types then all need them, since type.raw means nothing.
    layout.mixed = std::ranges::any_of(sets, [&](const std::string& name) {
      return store.open(name)->contains("real_atom_types.npy");
    });
    for (const std::string& name : sets) {
      const std::unique_ptr<Store> set = store.open(name);
      Set(*set, ".npy", layout).append_to(system.frames, fields);
      note_unread_files(*set, ".npy", fields, system);
    }
  }
  return system;
}

Frame read_lone_frame(const NamedArrays& arrays, const std::vector<std::string>& type_map,
                      std::span<const Field> fields) {
  const auto is_zero = [](double entry) { return std::abs(entry) <= 1e-8; };
  const Layout layout{.types = arrays.numbers("atom_types").values,
                      .type_map = type_map,
                      .periodic = arrays.contains("box") &&
                                  !std::ranges::all_of(arrays.numbers("box").values, is_zero),
                      .lone = true};
  if (layout.types.empty()) throw Error("{}: there are no atoms", arrays.path());
  std::vector<Frame> frames;
  Set(arrays, "", layout).append_to(frames, fields);
  return std::move(frames.front());
}

}  // namespace deepwell::datasets
