#include <lmdb.h>

#include <nlohmann/json.hpp>

#include "datasets/samples.h"
#include "deepwell/datasets/systems.h"
#include "support/errors.h"
#include "support/files.h"

namespace deepwell::testing {
namespace {

using nlohmann::json;

template <class Number>
json array(const char* type, const std::vector<int>& shape, const std::vector<Number>& values) {
  const std::string bytes = bytes_of(values);
  return {{"type", type},
          {"shape", shape},
          {"data", json::binary(std::vector<std::uint8_t>(bytes.begin(), bytes.end()))}};
}

json chain(const Types& types, double energy) {
  const int atoms = static_cast<int>(types.size());
  std::vector<float> positions(3 * types.size());
  for (std::size_t atom = 0; atom < types.size(); ++atom)
    positions[3 * atom] = static_cast<float>(atom);
  return {{"atom_types", array("int32", {atoms}, types)},
          {"coords", array("float32", {atoms, 3}, positions)},
          {"cells", array("<f8", {3, 3}, Values{4, 0, 0, 1, 5, 0, 0, 0, 6})},
          {"energies", array("float64", {}, Values{energy})}};
}

std::string pack(const json& value) {
  std::string bytes;
  json::to_msgpack(value, bytes);
  return bytes;
}

/// Three frames, of 3, 2 and 3 atoms.
struct Chains {
  void write() const {
    std::map<std::string, std::string> entries = raw_entries;
    entries.emplace("__metadata__", pack(metadata));
    for (std::size_t index = 0; index < frames.size(); ++index)
      entries.emplace(fmt::format("{:012}", index), pack(frames[index]));
    std::filesystem::remove_all(path);
    std::filesystem::create_directory(path);
    MDB_env* environment = nullptr;
    MDB_txn* transaction = nullptr;
    MDB_dbi table = 0;
    mdb_env_create(&environment);
    REQUIRE(mdb_env_open(environment, path.c_str(), MDB_NOLOCK | MDB_NOSYNC, 0644) == 0);
    mdb_txn_begin(environment, nullptr, 0, &transaction);
    mdb_dbi_open(transaction, nullptr, 0, &table);
    for (auto& [name, bytes] : entries) {
      MDB_val key{name.size(), const_cast<char*>(name.data())};
      MDB_val value{bytes.size(), bytes.data()};
      mdb_put(transaction, table, &key, &value, 0);
    }
    REQUIRE(mdb_txn_commit(transaction) == 0);
    mdb_env_close(environment);
  }

  std::vector<System> read(const std::vector<Field>& fields = labels()) const {
    write();
    return read_systems(path, fields);
  }

  ScratchFolder folder;
  Path path = folder / "chains.lmdb";
  json metadata{{"nframes", 3}, {"type_map", json::array({"O", "H"})}};
  std::vector<json> frames{chain({1, 0, 1}, -1), chain({0, 1}, -2), chain({0, 0, 0}, -3)};
  std::map<std::string, std::string> raw_entries;  // They replace the others.
};

TEST_CASE_METHOD(Chains, "an LMDB's frames form a system for each number of atoms") {
  const auto systems = read();
  REQUIRE(systems.size() == 2);
  CHECK(systems[0].name == path.string() + " (2 atoms)");
  CHECK(systems[0].type_map == Names{"O", "H"});
  CHECK(systems[1].frames.size() == 2);
  const Frame& frame = systems[0].frames.at(0);
  CHECK(frame.types == Types{0, 1});
  CHECK(frame.positions == std::vector<Vector3>{{0, 0, 0}, {1, 0, 0}});
  CHECK(frame.cell.vectors[1] == Vector3{1, 5, 0});
  CHECK(frame.cell.any_periodic());
  CHECK(frame.fields.at("energy") == Values{-2});
  CHECK(frame.find("force") == nullptr);
  CHECK(frame.origin == path.string() + ", frame 1");
}

TEST_CASE_METHOD(Chains, "an LMDB that numbers its systems keeps them") {
  metadata["frame_system_ids"] = {1, 1, 0};
  const auto systems = read();
  REQUIRE(systems.size() == 2);
  CHECK(systems[0].frames.at(0).fields.at("energy") == Values{-3});
  CHECK(systems[1].frames.size() == 2);
}

TEST_CASE_METHOD(Chains, "an LMDB is found below a folder or as a file, and gets no lock file") {
  write();
  CHECK(read_systems(folder.path(), labels()).size() == 2);
  CHECK(read_systems(path / "data.mdb", labels()).size() == 2);
  CHECK(std::distance(std::filesystem::directory_iterator(path), {}) == 1);
}

TEST_CASE_METHOD(Chains, "an LMDB frame may have padding, no box, and any field in any form") {
  frames[1] = chain({1, -1, 0}, 0);
  frames[1].update({{"cells", Values(9)},
                    {"energies", -7.5},
                    {"forces", {{1, 2, 3}, {0, 0, 0}, {4, 5, 6}}},
                    {"virials", Values(9)},
                    {"find_virial", false},
                    {"atomic_dipole", array("float64", {1, 3}, Values{7, 8, 9})}});
  std::vector<Field> fields = labels();
  fields.push_back({"atom_dipole", 3, true, {1}, {"H", "O"}});
  const Frame frame = read(fields).at(0).frames.at(0);
  CHECK(frame.types == Types{1, 0});
  CHECK_FALSE(frame.cell.any_periodic());
  CHECK(frame.fields.at("energy") == Values{-7.5});
  CHECK(frame.fields.at("force") == Values{1, 2, 3, 4, 5, 6});
  CHECK(frame.fields.at("atom_dipole") == Values{0, 0, 0, 7, 8, 9});
  CHECK(frame.find("virial") == nullptr);
}

TEST_CASE_METHOD(Chains, "the keys of an LMDB's arrays may be bytes, and frames' keys shorter") {
  std::string bytes = pack(frames[1]);
  for (const std::string key : {"type", "data"}) {
    for (std::size_t at = 0; (at = bytes.find("\xa4" + key)) != std::string::npos;)
      bytes.replace(at, 1, "\xc4\x04");
  }
  raw_entries["000"] = bytes;
  metadata.update({{"nframes", 1}, {"frame_idx_fmt", "03d"}});
  CHECK(read().at(0).frames.at(0).fields.at("energy") == Values{-2});
}

TEST_CASE_METHOD(Chains, "a faulty LMDB is refused, with the frame and the cause") {
  const auto check_frame = [&](const json& change, const std::string& message) {
    frames[1] = chain({0, 1}, -2);
    frames[1].update(change);
    CHECK_FAILS(read(), "frame 1: " + message);
    frames[1] = chain({0, 1}, -2);
  };
  check_frame({{"atom_types", {0, 2}}}, "atom_types gives atom 1 the type 2");
  check_frame({{"atom_types", nullptr}}, "atom_types: it is missing");
  check_frame({{"coords", Values(12)}}, "coord has shape");
  check_frame({{"forces", array("float64", {3, 2}, Values(6))}}, "force has shape (3, 2)");
  check_frame({{"forces", array("float64", {2, 3}, Values(5))}}, "forces: shape (2, 3)");
  check_frame({{"energies", array("complex64", {}, Values(1))}}, "energies: the dtype");
  check_frame({{"energies", "low"}}, "energies: numbers were expected");

  metadata["nframes"] = 1e12;
  CHECK_FAILS(read(), "frame 3: the LMDB has no key \"000000000003\"");
  metadata["frame_system_ids"] = {0};
  CHECK_FAILS(read(), "1 frame_system_ids");
  metadata["frame_idx_fmt"] = "0999999999d";
  CHECK_FAILS(read(), "frame_idx_fmt");
  for (const std::string& bytes : {std::string(100000, '\x91'), std::string("\x81\xa1")}) {
    raw_entries["__metadata__"] = bytes;
    CHECK_FAILS(read(), "not a MessagePack map");
  }
}

TEST_CASE_METHOD(Chains, "an LMDB that is cut off is refused") {
  write();
  const Path file = path / "data.mdb";
  std::filesystem::resize_file(file, std::filesystem::file_size(file) - 1);
  CHECK_FAILS(read_systems(path, labels()), "cut off");
  std::filesystem::resize_file(file, 0);
  CHECK_FAILS(read_systems(path, labels()), "not an LMDB file");
}

TEST_CASE("DeePMD-kit's LMDB example holds 80 frames of water") {
  const auto systems = read_systems(
      shared_path("deepmd-examples/lmdb_downsample_data/water_training.lmdb"), labels());
  REQUIRE(systems.size() == 1);
  REQUIRE(systems[0].frames.size() == 80);
  const Frame& frame = systems[0].frames[0];
  CHECK(frame.size() == 192);
  CHECK(frame.positions[0][1] == 2.0562100410461426);
  CHECK(frame.fields.at("energy") == Values{-29943.90625});
  CHECK(frame.fields.at("force")[1] == 0.18400980532169342);
}

}  // namespace
}  // namespace deepwell::testing
