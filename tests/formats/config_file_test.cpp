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
                                 "\xEF\xBB\xBF"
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

TEST_CASE("nesting may reach the limit") {
  const auto nested = [](std::size_t depth) {
    return std::string(depth, '[') + std::string(depth, ']');
  };
  CHECK(parse_json(nested(64)) == parse_yaml(nested(64)));
  CHECK_FAILS(parse_json(nested(65)), "nest more than 64 deep");
  CHECK_FAILS(parse_yaml(nested(65)), "nest more than 64 deep");
}

TEST_CASE("very many keys or objects are read, in their order") {
  std::string text = "{";
  for (int key = 100'000; key > 0; --key) text += fmt::format(R"("k{}": {{}}, )", key);
  const Json json = parse_json(text + R"("last": 1})");
  CHECK(json.size() == 100'001);
  CHECK(json.begin().key() == "k100000");
  CHECK(json.back() == 1);
}

TEST_CASE("a file that cannot be an input is refused with the reason") {
  const testing::ScratchFolder folder;
  for (const auto& [name, limit] : {std::pair("huge.json", "16 MB"), {"huge.yaml", "2 MB"}}) {
    std::filesystem::resize_file(folder.write(name, "{}"), 100'000'000'000);  // It takes no space.
    CHECK_FAILS(read_config(folder / name), limit);
  }
  CHECK_FAILS(read_config(folder.write("wide.json", {"\xFF\xFE{\0}\0", 6})), "UTF-16");
}

TEST_CASE("a second YAML document is not passed over") {
  CHECK(parse_yaml("---\na: 1\n---\n") == Json{{"a", 1}});
  CHECK_FAILS(parse_yaml("a: 1\n---\nb: 2\n"), "a second document");
  CHECK_FAILS(parse_yaml("a: 1\n---\n---\nb: 2\n"), "a second document");
}

TEST_CASE("YAML takes any line end, and names the blanks that it does not take") {
  const testing::ScratchFolder folder;
  const auto read = [&](std::string_view text) {
    return read_config(folder.write("input.yaml", text));
  };
  CHECK(read("a: 1\rb: 2\r") == Json{{"a", 1}, {"b", 2}});
  CHECK_FAILS(read("a:\n  b: 1\n\tc: 2\n"), "starts with a tab");
  CHECK_FAILS(read("a: 1\nb:\xC2\xA0\n  c: 2\n"), "no-break space");
}

}  // namespace
}  // namespace deepwell
