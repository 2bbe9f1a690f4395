#include <fmt/ranges.h>

#include <algorithm>

#include "deepwell/cli/commands.h"
#include "deepwell/potential/atomic/standard.h"
#include "deepwell/train/input.h"

namespace deepwell::cli {
namespace {

constexpr std::string_view kIntroduction = R"(# Input reference

<!-- Generated: deepwell doc-train-input > docs/input.md -->

The input of `deepwell train` is JSON, with comments allowed, or YAML. Keys that start with `_` are
comments. An unknown or repeated key is an error.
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
  for (const std::string& section : sections) {
    text +=
        fmt::format("\n## {}\n\n| Key | Type | Default | Meaning |\n|---|---|---|---|\n", section);
    for (const Options::Entry& entry : entries) {
      if (section_of(entry) != section) continue;
      text += fmt::format("| `{}` | {} | {} | {}{} |\n", entry.path.substr(section.size() + 1),
                          entry.type, entry.fallback, entry.help,
                          entry.aliases.empty() ? "" : " Also spelt " + entry.aliases + ".");
    }
  }
  return text;
}

std::string key_list(std::string_view title, std::string_view meaning,
                     const std::vector<std::string>& keys) {
  return fmt::format("\n## {}\n\n{}\n\n`{}`\n", title, meaning, fmt::join(keys, "`,\n`"));
}

}  // namespace

std::string input_reference() {
  TrainingInput input;
  dynamic_cast<StandardSettings&>(*input.model.atomic).descriptor =
      Choice<DescriptorSettings>("se_e2_a");
  const Options::Reference reference =
      Options::describe([&](Options& options) { input.declare(options); });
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
