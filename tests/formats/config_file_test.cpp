#include "deepwell/formats/config_file.h"

#include <fmt/format.h>

#include "support/errors.h"
#include "support/files.h"

namespace deepwell {
namespace {

TEST_CASE("JSON and YAML as people write them give the same values") {
  const testing::ScratchFolder folder;
  const Json clean = Json::parse(R"({"types": ["N", "No", "Y", "1"], "rate": 1e-3, "seed": null,
                                     "a": {"on": true, "n": 2}, "b": {"on": true, "n": 3}})");
  CHECK(read_config(folder.write("in put.json", "\xEF\xBB\xBF// mine\r\n" + clean.dump(1, '\t') +
                                                    "/* end */")) == clean);
  CHECK(read_config(folder.write("input.YML",
                                 "types: [N, No, Y, '1']  # mine\r\nrate: 1e-3\r\nseed: ~\r\n"
                                 "a: &shared {on: True, n: +2}\r\nb: {<<: *shared, n: 3}\r\n")) ==
        clean);
}

TEST_CASE("a repeated key is an error, unless it is a comment") {
  CHECK_FAILS(parse_json(R"({"a": {"rcut": 6, "rcut": 5}})"), "'rcut' is given twice");
  CHECK_FAILS(parse_yaml("rcut: 6\nrcut: 5"), "'rcut' is given twice");
  CHECK(parse_json(R"({"_comment": 1, "a": {"a": 1}, "_comment": 2})").size() == 2);
}

TEST_CASE("a syntax error names the file and the line") {
  const testing::ScratchFolder folder;
  CHECK_FAILS(read_config(folder.write("input.json", "{\n\"a\": 1,\n}")),
              "input.json: parse error at line 3");
  CHECK_FAILS(read_config(folder.write("input.yaml", "a: 1\nb: [2\n")),
              "input.yaml: yaml-cpp: error at line");
}

TEST_CASE("deep nesting and exploding aliases are refused") {
  CHECK_FAILS(parse_json(std::string(100000, '[')), "nest more than 64 deep");
  CHECK_FAILS(parse_yaml("&loop [*loop]"), "nest more than 64 deep");
  std::string bomb = "a0: &a0 [1, 1]\n";
  for (int level = 1; level < 40; ++level) {
    bomb += fmt::format("a{0}: &a{0} [*a{1}, *a{1}]\n", level, level - 1);
  }
  CHECK_FAILS(parse_yaml(bomb), "too many values");
}

}  // namespace
}  // namespace deepwell
