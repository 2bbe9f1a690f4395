#include "deepwell/formats/model_file.h"

#include <cmath>

#include "deepwell/formats/deepmd/convert.h"
#include "deepwell/formats/dw_file.h"
#include "deepwell/potential/evaluator.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/numbers.h"
#include "support/potentials.h"

namespace deepwell {
namespace {

TEST_CASE("arrays of every dtype and rank survive a .dw file") {
  const testing::ScratchFolder folder;
  Rng rng(1);
  Record record{{{"name", "é"}}, {{"scalar", Array::scalar(1.5)}, {"empty", Array()}}};
  for (int dtype = 0; dtype <= static_cast<int>(DType::float64); ++dtype) {
    record.state[std::to_string(dtype)] =
        testing::random_array(rng, {3, 1, 5}, -9, 9).converted(static_cast<DType>(dtype));
  }
  write_dw(folder / "a.dw", record);
  const Record read = parse_dw(read_file(folder / "a.dw"));
  CHECK(read.config == record.config);
  REQUIRE(read.state.size() == record.state.size());
  for (const auto& [path, array] : record.state) CHECK(identical(read.state.at(path), array));
}

TEST_CASE("a saved model gives the same bits, whatever its file is called") {
  const testing::ScratchFolder folder;
  const std::unique_ptr<Model> model = testing::small_model(
      R"({"descriptor": {"precision": "float32", "exclude_types": [[0, 0]]}, "fitting_net": {"numb_fparam": 1, "default_fparam": [2]}})");
  save_model(folder / "graph.pb", *model, {{"steps", Array::scalar(5)}});
  Rng rng(2);
  const Frame frame = testing::random_frame(rng, 8);
  CHECK(Evaluator(*load_model(folder / "graph.pb"))(frame).forces ==
        Evaluator(*model)(frame).forces);
  CHECK(read_model_file(folder / "graph.pb").training.at("steps").item() == 5);
}

TEST_CASE("a .dw file that is cut off, or has any bit flipped, never reads as other numbers") {
  const testing::ScratchFolder folder;
  const Record record{{{"rcut", 6}}, {{"weight", Array({2, 2}, std::vector{1., 2., 3., 4.})}}};
  write_dw(folder / "a.dw", record);
  const std::string bytes = read_file(folder / "a.dw");
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    CHECK_THROWS(parse_dw(bytes.substr(0, at)));
    std::string damaged = bytes;
    damaged[at] = static_cast<char>(damaged[at] ^ (1 << at % 8));
    CHECK_THROWS(parse_dw(damaged));
  }
}

TEST_CASE("a newer format version is refused as such") {
  const testing::ScratchFolder folder;
  write_dw(folder / "a.dw", {});
  std::string bytes = read_file(folder / "a.dw");
  bytes[bytes.find(R"("version":"1")") + 11] = '2';
  CHECK_FAILS(parse_dw(bytes), "format version 2");
}

TEST_CASE("a small file that describes a huge model is refused before that is built") {
  const testing::ScratchFolder folder;
  const Json section =
      Json::parse(R"({"type_map": ["H"], "descriptor": {"type": "se_e2_a", "sel": [1]},
                                       "fitting_net": {"neuron": [30000, 30000]}})");
  write_dw(folder / "a.dw", {{{"model", section}}});
  CHECK_FAILS(load_model(folder / "a.dw"), "far more data than a file of its size");
  CHECK_FAILS(deepmd::import_model(deepmd::TorchModel{section}, ""), "far more data");
}

TEST_CASE("a file that is no model is refused by name") {
  const testing::ScratchFolder folder;
  CHECK_FAILS(load_model(folder.write("a.pb", "\n\3\4")), "a.pb: the graph is cut off");
  CHECK_FAILS(load_model(folder.write("a.pd", "\1\3\4")), "dp convert-backend a.pd");
  CHECK_FAILS(load_model(folder.write("empty", "")), "empty: it is not a .dw");
  CHECK_FAILS(load_model(folder.write("input.json", R"({"model": {}})")),
              "input.json: it is not a .dw");
}

TEST_CASE("weights that are not finite are never saved") {
  const testing::ScratchFolder folder;
  const std::unique_ptr<Model> model = testing::small_model();
  state_of(*model).at("fitting.layers.1.bias").as<double>()[3] = std::nan("");
  CHECK_FAILS(save_model(folder / "a.dw", *model),
              "fitting.layers.1.bias has numbers that are not finite");
  CHECK(std::filesystem::is_empty(folder.path()));
}

}  // namespace
}  // namespace deepwell
