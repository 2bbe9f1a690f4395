#include "deepwell/datasets/systems.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "deepwell/base/error.h"
#include "deepwell/base/function_ref.h"
#include "deepwell/datasets/deepmd.h"
#include "deepwell/datasets/lmdb.h"
#include "deepwell/datasets/text.h"
#include "deepwell/datasets/xyz.h"

namespace deepwell {
namespace {

namespace fs = std::filesystem;
using datasets::Store;

constexpr const char* kLmdbFile = "data.mdb";
constexpr int kMaxFolderDepth = 64;

/// Visits `root` and the stores below it, in the order of their paths. One that several links lead
/// to is visited once, which also ends loops.
void walk(std::unique_ptr<Store> root, FunctionRef<void(const Store&)> visit) {
  std::map<std::string, std::pair<std::unique_ptr<Store>, int>> pending;  // With their depths.
  std::set<std::string> seen;
  const auto add = [&](std::unique_ptr<Store> store, int depth) {
    const std::string path = store->path();
    pending[path] = {std::move(store), depth};
  };
  add(std::move(root), 0);
  while (!pending.empty()) {
    const auto [store, depth] = std::move(pending.extract(pending.begin()).mapped());
    if (!seen.insert(store->identity()).second) continue;
    if (depth > kMaxFolderDepth)
      throw Error("{}: folders nest more than {} deep", store->path(), kMaxFolderDepth);
    visit(*store);
    for (const auto& entry : store->entries()) {
      if (entry.is_store) add(store->open(entry.name), depth + 1);
    }
  }
}

std::vector<System> read_deepmd_systems(std::unique_ptr<Store> root,
                                        std::span<const Field> fields) {
  std::vector<System> systems;
  walk(std::move(root), [&](const Store& store) {
    if (is_deepmd_system(store)) systems.push_back(read_deepmd_system(store, fields));
    if (!store.contains(kLmdbFile)) return;
    std::ranges::move(datasets::read_lmdb(Path(store.path()) / kLmdbFile, store.path(), fields),
                      std::back_inserter(systems));
  });
  return systems;
}

std::vector<System> read_xyz_systems(const Path& root, std::span<const Field> fields) {
  std::vector<System> systems;
  walk(datasets::open_folder(root), [&](const Store& folder) {
    for (const auto& entry : folder.entries()) {
      const Path file = Path(folder.path()) / entry.name;
      const std::string suffix = lowercase(file.extension().string());
      if (!entry.is_store && (suffix == ".xyz" || suffix == ".extxyz")) {
        systems.push_back(read_xyz_file(file, fields));
      }
    }
  });
  std::ranges::sort(systems, {}, &System::name);
  return systems;
}

bool is_hdf5(const Path& file) {
  constexpr std::string_view kSignature = "\x89HDF\r\n\x1a\n";
  return read_file(file, kSignature.size()) == kSignature;
}

/// "file.hdf5#/group" as file and group. A '#' that follows no file is part of a name.
/// Nothing if there is no such file or folder.
std::optional<std::pair<std::string, std::string>> split_location(std::string location) {
  while (location.size() > 1 && location.ends_with('/')) location.pop_back();
  if (fs::exists(location)) return {{location, ""}};
  for (auto mark = location.find('#'); mark != std::string::npos;
       mark = location.find('#', mark + 1)) {
    if (!fs::is_regular_file(location.substr(0, mark))) continue;
    const auto group = std::min(location.find_first_not_of('/', mark + 1), location.size());
    return {{location.substr(0, mark), location.substr(group)}};
  }
  return std::nullopt;
}

}  // namespace

bool location_exists(const std::string& location) { return split_location(location).has_value(); }

std::vector<System> read_systems(const std::string& location, std::span<const Field> fields) {
  const auto parts = split_location(location);
  if (!parts) throw Error("{}: there is no such file or folder", location);
  const auto& [path, group] = *parts;
  std::vector<System> systems;
  if (fs::is_directory(path)) {
    systems = read_deepmd_systems(datasets::open_folder(path), fields);
    if (systems.empty()) systems = read_xyz_systems(path, fields);
  } else if (is_hdf5(path) || !group.empty()) {
    systems = read_deepmd_systems(datasets::open_hdf5(path, group), fields);
  } else if (datasets::is_lmdb(path)) {
    systems = datasets::read_lmdb(path, path, fields);
  } else {
    systems.push_back(read_xyz_file(path, fields));
  }
  if (systems.empty()) {
    throw Error("{}: there is no system here: no type.raw, data.mdb or XYZ file at any depth",
                location);
  }
  return systems;
}

}  // namespace deepwell
