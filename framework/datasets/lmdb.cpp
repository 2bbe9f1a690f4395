#include "deepwell/datasets/lmdb.h"

#include <lmdb.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "deepwell/base/error.h"
#include "deepwell/base/log.h"
#include "deepwell/datasets/checks.h"
#include "deepwell/datasets/deepmd.h"
#include "deepwell/datasets/packed.h"
#include "deepwell/datasets/text.h"

namespace deepwell::datasets {
namespace {

void check(int status) {
  if (status != MDB_SUCCESS) throw Error("cannot read the LMDB: {}", mdb_strerror(status));
}

/// Read-only, and without a lock file.
class Database {
 public:
  explicit Database(const Path& file) : file_size_(std::filesystem::file_size(file)) {
    if (!is_lmdb(file)) throw Error("{} is not an LMDB file", file.filename().string());
    MDB_env* environment = nullptr;
    check(mdb_env_create(&environment));
    environment_.reset(environment);
    check(mdb_env_set_mapsize(environment, file_size_));  // Writers often reserve a terabyte.
    check(mdb_env_open(environment, file.c_str(), MDB_RDONLY | MDB_NOLOCK | MDB_NOSUBDIR, 0));
    check_length();
    MDB_txn* transaction = nullptr;
    check(mdb_txn_begin(environment, nullptr, MDB_RDONLY, &transaction));
    transaction_.reset(transaction);
    check(mdb_dbi_open(transaction, nullptr, 0, &table_));
  }

  PackedMap get(std::string key) const {
    MDB_val wanted{key.size(), key.data()};
    MDB_val found{};
    const int status = mdb_get(transaction_.get(), table_, &wanted, &found);
    if (status == MDB_NOTFOUND) throw Error("the LMDB has no key {}", excerpt(key));
    check(found.mv_size > file_size_ ? MDB_CORRUPTED : status);
    return PackedMap({static_cast<const char*>(found.mv_data), found.mv_size});
  }

 private:
  /// The file is mapped into memory, so a page beyond its end would be a crash.
  void check_length() const {
    MDB_envinfo info;
    MDB_stat statistics;
    check(mdb_env_info(environment_.get(), &info));
    check(mdb_env_stat(environment_.get(), &statistics));
    if (info.me_last_pgno >= file_size_ / statistics.ms_psize) throw Error("the LMDB is cut off");
  }

  std::size_t file_size_;
  std::unique_ptr<MDB_env, void (*)(MDB_env*)> environment_{nullptr, mdb_env_close};
  std::unique_ptr<MDB_txn, void (*)(MDB_txn*)> transaction_{nullptr, mdb_txn_abort};
  MDB_dbi table_ = 0;
};

std::int64_t to_count(double number, std::string_view name) {
  if (number < 0 || number > 1e15 || number != std::floor(number))
    throw Error("{}: {} is not a count", name, number);
  return static_cast<std::int64_t>(number);
}

struct Metadata {
  explicit Metadata(const PackedMap& map) {
    const std::vector<double> count = map.numbers("nframes").values;
    frames = count.size() == 1 ? to_count(count[0], "nframes") : 0;
    if (frames == 0) throw Error("there are no frames");
    if (map.contains("frame_idx_fmt")) key_format = map.text("frame_idx_fmt");
    const auto after_width = key_format.find_first_not_of("0123456789");
    if (key_format.size() > 4 ||
        (after_width != std::string::npos && key_format.substr(after_width) != "d"))
      throw Error("frame_idx_fmt is {}, not a width such as 012d", excerpt(key_format));
    if (map.contains("type_map")) type_map = map.words("type_map");
    check_type_count(type_map.size());
    if (!map.contains("frame_system_ids")) return;
    system_ids = map.numbers("frame_system_ids").values;
    if (std::ssize(system_ids) != frames)
      throw Error("there are {} frame_system_ids for {} frames", system_ids.size(), frames);
  }

  std::string key(std::int64_t frame) const {
    return fmt::format(fmt::runtime("{:" + key_format + "}"), frame);
  }

  std::int64_t frames;
  std::string key_format = "012d";
  std::vector<std::string> type_map;
  std::vector<double> system_ids;  // [frame], or empty.
};

/// A frame's arrays, under the names that they have in a set.
class Record final : public NamedArrays {
 public:
  Record(PackedMap map, std::string path) : map_(std::move(map)), path_(std::move(path)) {}

  std::string path() const override { return path_; }

  bool contains(const std::string& name) const override {
    const std::string flag = "find_" + name;
    return map_.contains(key(name)) &&
           (!map_.contains(flag) || numbers(flag).values != std::vector{0.0});
  }

  NumericArray numbers(const std::string& name) const override {
    return within(path_, [&] { return map_.numbers(key(name)); });
  }

  std::vector<std::string_view> names() const {
    std::vector<std::string_view> names = map_.keys();
    std::erase_if(names, [](std::string_view name) { return name.starts_with("find_"); });
    for (const auto& [usual, other] : kKeys) std::ranges::replace(names, other, usual);
    return names;
  }

 private:
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 6> kKeys = {
      {{"coord", "coords"},
       {"box", "cells"},
       {"energy", "energies"},
       {"force", "forces"},
       {"virial", "virials"},
       {"atom_types", "atype"}}};

  std::string_view key(std::string_view name) const {
    for (const auto& [usual, other] : kKeys) {
      if (name == usual && map_.contains(other)) return other;
    }
    return name;
  }

  PackedMap map_;
  std::string path_;
};

}  // namespace

bool is_lmdb(const Path& file) {
  constexpr std::string_view kSignature = "\xDE\xC0\xEF\xBE";
  constexpr std::size_t kPageHeader = 16;
  return read_file(file, kPageHeader + kSignature.size()).ends_with(kSignature);
}

std::vector<System> read_lmdb(const Path& file, const std::string& name,
                              std::span<const Field> fields) {
  const Database database = within(name, [&] { return Database(file); });
  const Metadata metadata = within(name, [&] { return Metadata(database.get("__metadata__")); });
  const bool numbered = !metadata.system_ids.empty();

  std::map<std::int64_t, System> groups;
  for (std::int64_t index = 0; index < metadata.frames; ++index) {
    const std::string origin = fmt::format("{}, frame {}", name, index);
    const Record record(within(origin, [&] { return database.get(metadata.key(index)); }), origin);
    Frame frame = read_lone_frame(record, metadata.type_map, fields);
    const std::int64_t group = within(origin, [&] {
      return numbered ? to_count(metadata.system_ids[index], "frame_system_ids") : frame.size();
    });
    System& system = groups[group];
    system.frames.push_back(std::move(frame));
    for (const std::string_view key : record.names()) note_unread(key, fields, system);
  }
  if (numbered && groups.rbegin()->first >= std::ssize(groups)) {
    log_warning("{}: some system numbers have no frames; auto_prob counts only the {} that have",
                name, groups.size());
  }

  std::vector<System> systems;
  systems.reserve(groups.size());
  for (auto& [group, system] : groups) {
    const std::string part =
        numbered ? fmt::format(" (system {})", group) : fmt::format(" ({} atoms)", group);
    system.name = groups.size() > 1 ? name + part : name;
    system.type_map = metadata.type_map;
    systems.push_back(std::move(system));
  }
  return systems;
}

}  // namespace deepwell::datasets
