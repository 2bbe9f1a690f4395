#include "deepwell/formats/deepmd/tree.h"

#include <limits>

#include "support/errors.h"
#include "support/files.h"

namespace deepwell::deepmd {
namespace {

using Limits = std::numeric_limits<double>;

Tree sample() {
  return {
      Json::parse(R"({"model": {
            "type_map": ["No", "N", "Y", "1", "null", "", "a: \"b\"\n", "Å"], "name": "w",
            "rate": 1e-5, "large": 1e22, "whole": 6.0, "count": 6, "on": true, "none": null,
            "empty": [[], {}], "1": [{"a": [1, [2]]}],
            "@variables": {"w": "w", "b": null, "more": ["f", "i", {"l": "l"}, "m", "s", "e"]}}})"),
      {{"w", Array({2, 3}, std::vector{0.1, -0.0, 5e-324, 1e300, 1.0 / 3, -Limits::infinity()})},
       {"f", Array({2}, std::vector{0.1F, 7.038531e-26F})},
       {"i", Array({1, 1}, std::vector<std::int32_t>{-3})},
       {"l", Array({1}, std::vector<std::int64_t>{(1LL << 62) + 1})},
       {"m", Array({2}, std::vector{true, false})},
       {"s", Array::scalar(2.0)},
       {"e", Array(DType::float32, {2, 0})}}};
}

/// The settings, with each array spelled out to the last bit.
std::string describe(const Tree& tree) {
  return tree
      .map_variables([&](const Json& name) -> Json {
        const Array& array = tree.array(name);
        return {format_as(array.dtype()), format_as(array.dims()), array.bytes()};
      })
      .dump();
}

TEST_CASE("a tree comes back from .dp and .yaml with the same settings, dtypes and bits") {
  const testing::ScratchFolder folder;
  write_dp(folder / "model.dp", sample());
  write_yaml(folder / "model.yaml", sample());
  CHECK(describe(read_dp(folder / "model.dp")) == describe(sample()));
  CHECK(describe(parse_yaml_tree(read_text(folder / "model.yaml"))) == describe(sample()));
  CHECK(std::distance(std::filesystem::directory_iterator(folder.path()), {}) == 2);
}

TEST_CASE("written YAML means the same under version 1.1") {
  const testing::ScratchFolder folder;
  write_yaml(folder / "model.yaml", sample());
  const std::string text = read_text(folder / "model.yaml");
  for (const char* piece : {"1.0e-05", "1.0e+22", "\"whole\": 6.0", "- \"No\"", "\"on\": true"})
    CHECK_THAT(text, Catch::Matchers::ContainsSubstring(piece));
}

TEST_CASE("a .dp file holds plain variables and 16-bit floats as wider arrays") {
  const testing::ScratchFolder folder;
  write_dp(folder / "model.dp", {Json::parse(R"({"@variables": [0.5, "h"]})"),
                                 {{"h", Array::scalar(1.5).converted(DType::bfloat16)}}});
  const Tree tree = read_dp(folder / "model.dp");
  CHECK(identical(tree.array(tree.root["@variables"][0]), Array::scalar(0.5)));
  CHECK(identical(tree.array(tree.root["@variables"][1]), Array::scalar(1.5F)));
}

TEST_CASE("a tree that cannot be written leaves the old file as it was") {
  const testing::ScratchFolder folder;
  const Path path = folder.write("model", "old");
  Tree tree = sample();
  tree.root["rcut"] = Limits::infinity();
  CHECK_FAILS(write_dp(path, tree), "a setting is inf");
  tree.arrays.erase("e");
  CHECK_FAILS(write_dp(path, tree), "an array is missing");
  CHECK_FAILS(write_yaml(path, tree), "an array is missing");
  CHECK_FAILS(write_dp(folder / "absent/model.dp", sample()), "cannot write");
  CHECK(read_text(path) == "old");
}

TEST_CASE("a malformed array in YAML is refused") {
  const auto parse = [](const std::string& rest) {
    return parse_yaml_tree("w: {'@class': np.ndarray, " + rest + "}");
  };
  CHECK_FAILS(parse("dtype: float64, value: [[1, 2], [3]]"), "unequal length");
  CHECK_FAILS(parse("dtype: int64, value: [1.5]"), "an array of int64 holds 1.5");
  CHECK_FAILS(parse("dtype: complex64, value: []"), "complex64");
}

}  // namespace
}  // namespace deepwell::deepmd
