#include "deepwell/datasets/writing.h"

#include <unistd.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "deepwell/base/error.h"
#include "deepwell/base/text.h"
#include "deepwell/datasets/sink.h"
#include "deepwell/datasets/xyz_writer.h"

namespace deepwell {
namespace {

namespace fs = std::filesystem;
using datasets::Sink;

/// A name from a file, as one visible part of a path.
std::string as_file_name(std::string_view text) {
  constexpr std::size_t kLongest = 200;
  std::string name(text.substr(0, kLongest));
  std::ranges::replace_if(
      name, [](unsigned char letter) { return letter < ' ' || letter == '/' || letter == '#'; },
      '_');
  if (name.empty() || name[0] == '.') name.insert(0, "_");
  return name;
}

Path unused_name(const Path& name, std::set<Path>& taken) {
  Path free = name;
  for (int number = 2; !taken.insert(free).second; ++number) {
    free = fmt::format("{}-{}", name.string(), number);
  }
  return free;
}

/// Frames that fit into the same arrays.
using Group = std::vector<const Frame*>;

std::vector<Group> group_frames(const System& system, std::span<const Field> fields) {
  std::vector<Group> groups;
  std::map<std::vector<std::int32_t>, std::size_t> by_shape;
  for (const Frame& frame : system.frames) {
    if (std::ranges::count(frame.cell.periodic, true) % 3 != 0) {
      throw Error(
          "{}: it is periodic in some directions only, which XYZ can hold and DeePMD-kit's layout "
          "cannot",
          frame.origin);
    }
    std::vector<std::int32_t> shape = frame.types;
    std::ranges::sort(shape);
    shape.push_back(frame.cell.any_periodic() ? 1 : 0);
    for (const Field& field : fields) {
      const std::vector<double>* values = frame.find(field.name);
      shape.push_back(values == nullptr ? 0 : static_cast<std::int32_t>(values->size()));
    }
    const auto [entry, is_new] = by_shape.try_emplace(shape, groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].push_back(&frame);
  }
  return groups;
}

std::vector<std::int64_t> atoms_by_type(const Frame& frame) {
  std::vector<std::int64_t> atoms(frame.size());
  std::iota(atoms.begin(), atoms.end(), 0);
  std::ranges::stable_sort(atoms, {}, [&](std::int64_t atom) { return frame.types[atom]; });
  return atoms;
}

/// [frame, width] by name, with each frame's atoms in the order of the first frame's types.
std::map<std::string, NumericArray> stack_frames(const Group& group,
                                                 std::span<const Field> fields) {
  const std::vector<std::int64_t> slots = atoms_by_type(*group[0]);
  std::map<std::string, NumericArray> arrays;
  std::vector<std::int64_t> atom_in_slot(slots.size());
  for (const Frame* frame : group) {
    for (std::size_t rank = 0; const std::int64_t atom : atoms_by_type(*frame))
      atom_in_slot[slots[rank++]] = atom;
    const auto append = [&](const std::string& name, std::span<const double> values) {
      std::vector<double>& all = arrays[name].values;
      all.insert(all.end(), values.begin(), values.end());
    };
    for (const Vector3& vector : frame->cell.vectors) append("box", vector);
    for (const std::int64_t atom : atom_in_slot) append("coord", frame->positions[atom]);
    for (const Field& field : fields) {
      const std::vector<double>* values = frame->find(field.name);
      if (values == nullptr) continue;
      if (!field.per_atom) {
        append(field.name, *values);
        continue;
      }
      const std::int64_t width = std::ssize(*values) / frame->size();
      for (const std::int64_t atom : atom_in_slot)
        append(field.name, std::span(*values).subspan(atom * width, width));
    }
  }
  for (auto& [name, array] : arrays) {
    array.shape = {std::ssize(group), std::ssize(array.values) / std::ssize(group)};
    if (name == "energy") array.shape.pop_back();
  }
  return arrays;
}

void write_layout(Sink& sink, bool as_text, std::span<const System> systems,
                  std::span<const Field> fields) {
  const std::vector<Path> names = relative_names(systems);
  std::set<Path> taken;
  for (std::size_t index = 0; index < systems.size(); ++index) {
    const System& system = systems[index];
    const std::vector<Group> groups = group_frames(system, fields);
    for (const Group& group : groups) {
      Path place = systems.size() > 1 ? names[index] : "";
      if (groups.size() > 1)
        place = unused_name(place / as_file_name(formula(*group[0], system.type_map)), taken);
      sink.integers(place / "type.raw", group[0]->types);
      if (!system.type_map.empty()) sink.words(place / "type_map.raw", system.type_map);
      if (!group[0]->cell.any_periodic()) sink.flag(place / "nopbc");
      for (const auto& [name, array] : stack_frames(group, fields)) {
        const std::string file = as_file_name(name);
        sink.numbers(as_text ? place / (file + ".raw") : place / "set.000" / (file + ".npy"),
                     array);
      }
    }
  }
}

}  // namespace

DataFormat format_by_suffix(const Path& path) {
  const std::string suffix = lowercase(path.extension().string());
  if (suffix == ".xyz" || suffix == ".extxyz") return DataFormat::xyz;
  return suffix == ".hdf5" || suffix == ".h5" ? DataFormat::hdf5 : DataFormat::npy;
}

void check_unused(const Path& path) {
  if (!fs::exists(fs::symlink_status(path)) || (fs::is_directory(path) && fs::is_empty(path)))
    return;
  throw Error("{} exists already; remove it, or choose another name", path.string());
}

void write_systems(const Path& path, DataFormat format, std::span<const System> systems,
                   std::span<const Field> fields) {
  check_unused(path);
  Path target = fs::weakly_canonical(fs::absolute(path));
  if (!target.has_filename()) target = target.parent_path();
  fs::create_directories(target.parent_path());
  if (format == DataFormat::xyz) {
    AtomicFile file(target);
    for (const System& system : systems) {
      for (const Frame& frame : system.frames)
        file.write(format_xyz(frame, system.type_map, fields));
    }
    return file.commit();
  }
  // The dot hides it from a search for systems.
  const Path partial =
      target.parent_path() / fmt::format(".{}.{}.partial", target.filename().string(), getpid());
  try {
    const auto create =
        format == DataFormat::hdf5 ? datasets::create_hdf5 : datasets::create_folder;
    const std::unique_ptr<datasets::Sink> sink = create(partial);
    write_layout(*sink, format == DataFormat::raw, systems, fields);
    sink->finish();
    fs::rename(partial, target);
  } catch (...) {
    fs::remove_all(partial);
    throw;
  }
}

std::vector<Path> relative_names(std::span<const System> systems) {
  std::vector<std::vector<std::string>> parts;
  std::size_t common = std::string::npos;
  for (const System& system : systems) {
    const std::string whole = fs::absolute(system.name).lexically_normal().string();
    std::vector<std::string>& own = parts.emplace_back();
    for (const std::string_view part : split(whole, "/#", EmptyParts::drop))
      own.push_back(as_file_name(part));
    if (own.empty()) own.emplace_back("system");
    if (format_by_suffix(own.back()) != DataFormat::npy) own.back() = Path(own.back()).stem();
    const std::size_t shared = std::ranges::mismatch(own, parts[0]).in1 - own.begin();
    common = std::min({common, shared, own.size() - 1});
  }
  std::vector<Path> names;
  names.reserve(systems.size());
  std::set<Path> taken;
  for (const std::vector<std::string>& own : parts) {
    Path name;
    for (const std::string& part : std::span(own).subspan(common)) name /= part;
    names.push_back(unused_name(name, taken));
  }
  return names;
}

std::string formula(const Frame& frame, const std::vector<std::string>& type_map) {
  std::map<std::int32_t, std::int64_t> counts;
  for (const std::int32_t type : frame.types) ++counts[type];
  std::string text;
  for (const auto& [type, count] : counts) {
    if (type_map.empty()) {
      text += fmt::format("{}t{}x{}", text.empty() ? "" : "_", type, count);
    } else {
      text += type_map.at(type) + (count == 1 ? "" : fmt::to_string(count));
    }
  }
  return text;
}

}  // namespace deepwell
