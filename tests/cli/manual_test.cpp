#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <cctype>
#include <set>
#include <sstream>

#include "cli/workspace.h"
#include "support/shell.h"

namespace deepwell::testing {
namespace {

/// What these tests need of a Markdown file.
struct ManualPage {
  explicit ManualPage(const Path& file) {
    std::istringstream text(read_text(file));
    std::string fence;
    for (std::string line; std::getline(text, line);) {
      if (line.starts_with("```")) {
        fence = fence.empty() ? line : "";
      } else if (fence == "```sh") {
        commands += line + '\n';
      } else if (fence.empty()) {
        if (line.starts_with('#')) add_anchor(line.substr(line.find(' ') + 1));
        add_links(line);
      }
    }
  }

  /// As GitHub names a heading.
  void add_anchor(std::string_view heading) {
    std::string anchor;
    for (const unsigned char letter : heading) {
      if (letter == ' ' || letter == '-') anchor += '-';
      if (letter == '_' || std::isalnum(letter) != 0)
        anchor += static_cast<char>(std::tolower(letter));
    }
    anchors.insert(anchor);
  }

  void add_links(const std::string& line) {
    for (auto at = line.find("]("); at != std::string::npos; at = line.find("](", at + 1)) {
      const std::string target = line.substr(at + 2, line.find(')', at) - at - 2);
      if (!target.starts_with("https://")) links.push_back(target);
    }
  }

  std::string commands;
  std::set<std::string> anchors;
  std::vector<std::string> links;  // Those within the repository.
};

/// The total energies in the log of the last `md`.
std::vector<double> logged_totals(const std::string& log) {
  std::istringstream rows(log.substr(log.rfind("total, eV")));
  std::vector<double> totals;
  for (std::string row; std::getline(rows, row);) {
    std::istringstream columns(row.substr(row.find("INFO") + 4));
    double step = 0, time = 0, potential = 0, total = 0;
    if (columns >> step >> time >> potential >> total) totals.push_back(total);
  }
  return totals;
}

TEST_CASE_METHOD(Workspace, "the tutorial's commands run, and give what it says") {
  succeed("ln -s " + shell_word(source_path("examples")));
  const Finished followed =
      succeed("set -eu\n" + ManualPage(source_path("docs/tutorial.md")).commands);
  INFO(followed.log);
  CHECK(followed.says("0.846 Å  O-H"));
  CHECK(followed.number("Force  RMSE") < 0.11);
  CHECK(has("tutorial/report.html"));
  const std::vector<double> totals = logged_totals(followed.log);
  REQUIRE(totals.size() > 10);
  CHECK(std::ranges::max(totals) - std::ranges::min(totals) < 0.02);
}

TEST_CASE("the manual's links resolve, and the README leads to every page") {
  std::vector pages{source_path("README.md"), source_path("CHANGELOG.md"),
                    source_path("examples/data/README.md")};
  const ManualPage readme(pages[0]);
  for (const Path& file : std::filesystem::directory_iterator(source_path("docs"))) {
    if (file.extension() != ".md") continue;
    CAPTURE(file);
    CHECK(std::ranges::count(readme.links, "docs/" + file.filename().string()) > 0);
    pages.push_back(file);
  }
  for (const Path& file : pages) {
    const ManualPage page(file);
    for (const std::string& link : page.links) {
      CAPTURE(file, link);
      const std::size_t hash = link.find('#');
      const Path target = hash == 0 ? file : file.parent_path() / link.substr(0, hash);
      REQUIRE(std::filesystem::exists(target));
      if (hash != std::string::npos)
        CHECK(ManualPage(target).anchors.contains(link.substr(hash + 1)));
    }
  }
}

}  // namespace
}  // namespace deepwell::testing
