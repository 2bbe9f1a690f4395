#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "deepwell/cli/commands.h"
#include "deepwell/train/input.h"

namespace deepwell::cli {
namespace {

constexpr std::string_view kIntroduction = R"(# Input reference

<!-- Generated: deepwell doc-train-input > docs/input.md -->

The input of `deepwell train` is JSON, with comments allowed, or YAML. Keys that start with `_` are
comments. An unknown or repeated key is an error. A heading such as `loss[dos]` stands for that section
with `"type": "dos"`, and `list[]` for each item of a list.

For completion and checks in an editor, run `deepwell doc-train-input --out-type json_schema >
schema.json`, and start the input with `"$schema": "schema.json"`.

## Limits

Input beyond these is refused with the limit in the message. Those of data are in [Data](data.md).

| What | At most |
|---|---|
| The file | 16 MB of JSON in UTF-8, or 2 MB of YAML in one document |
| Nesting | 64 lists and objects |
| What YAML's aliases copy | A million values, and one more for each byte of the file |
| Types, and tasks | 1,024 of each |
| A network | 256 layers of width 65,536, and 10⁹ weights over all types |
| Each number in `sel` | 1,048,576 |
| `numb_btch`, and N in `"mixed:N"` | 100,000 |
)";

std::string tables(const std::vector<Options::Entry>& entries) {
  const auto section_of = [](const Options::Entry& entry) {
    return entry.path.substr(0, entry.path.rfind('.'));
  };
  std::vector<std::string> sections;
  for (const Options::Entry& entry : entries) {
    if (std::ranges::count(sections, section_of(entry)) == 0) sections.push_back(section_of(entry));
  }
  std::string text;
  std::set<std::string> explained;
  for (const std::string& section : sections) {
    std::string rows;
    std::vector<std::string> repeated;
    for (const Options::Entry& entry : entries) {
      if (section_of(entry) != section) continue;
      const std::string key = entry.path.substr(section.size() + 1);
      if (!explained.insert(key + entry.help).second) {
        repeated.push_back(fmt::format("`{}` ({})", key, entry.fallback));
        continue;
      }
      rows +=
          fmt::format("| `{}` | {} | {} | {}{} |\n", key, entry.type, entry.fallback, entry.help,
                      entry.aliases.empty() ? "" : " Also spelt " + entry.aliases + ".");
    }
    text += fmt::format("\n## {}\n", section);
    if (!rows.empty()) text += "\n| Key | Type | Default | Meaning |\n|---|---|---|---|\n" + rows;
    if (!repeated.empty()) {
      text += fmt::format("\nAs above, with these defaults: {}.\n", fmt::join(repeated, ", "));
    }
  }
  return text;
}

std::string key_list(std::string_view title, std::string_view meaning,
                     const std::vector<std::string>& keys) {
  std::string text =
      fmt::format("\n## {}\n\n{}\n\n| Section | Keys |\n|---|---|\n", title, meaning);
  std::map<std::string, std::vector<std::string>> by_section;
  for (const std::string& path : keys) {
    const std::size_t dot = path.rfind('.');
    by_section[dot == std::string::npos ? "(top)" : path.substr(0, dot)].push_back(
        path.substr(dot + 1));
  }
  for (const auto& [section, names] : by_section) {
    text += fmt::format("| `{}` | `{}` |\n", section, fmt::join(names, "`, `"));
  }
  return text;
}

Options::Reference describe_input() {
  TrainingInput input;
  return Options::describe([&](Options& options) { input.declare(options); });
}

}  // namespace

std::string input_schema() {
  Json one_task = Json::parse(describe_input().schema);
  one_task["properties"]["$schema"] = {{"type", "string"}};
  one_task["properties"]["model"]["properties"]["finetune_head"] = {{"type", "string"}};
  Json schema = Json::parse(R"({
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "title": "The input of deepwell train",
    "if": {"required": ["model"], "properties": {"model": {"required": ["model_dict"]}}},
    "then": {"properties": {
      "learning_rate": {"$ref": "#/else/properties/learning_rate"},
      "optimizer": {"$ref": "#/else/properties/optimizer"},
      "loss_dict": {"patternProperties": {"^[^_]": {"$ref": "#/else/properties/loss"}}}}}})");
  schema["else"] = std::move(one_task);
  return schema.dump(1) + "\n";
}

std::string input_reference() {
  const Options::Reference reference = describe_input();
  return std::string(kIntroduction) + tables(reference.entries) +
         key_list("Refused keys",
                  "These would change the result and are not implemented. Only a value that "
                  "switches them off passes.",
                  reference.refused) +
         key_list("Ignored keys",
                  "These steer another framework, or a feature that is off. One line of the log "
                  "names them.",
                  reference.ignored);
}

}  // namespace deepwell::cli
