#include <cmath>

#include "deepwell/formats/checkpoints.h"
#include "deepwell/formats/learning_curve.h"
#include "support/errors.h"
#include "support/files.h"

namespace deepwell {
namespace {

TEST_CASE("lcurve.out has the columns of DeePMD-kit") {
  const testing::ScratchFolder folder;
  const auto check = [&](const char* name, const std::vector<std::string>& terms,
                         const Errors& training, const std::optional<Errors>& validation) {
    LearningCurve(folder / name, {{terms, validation.has_value()}}, 0)
        .add(1, {{training, validation}}, 1e-3);
    const std::string ours = read_text(folder / name);
    CHECK(read_text(testing::shared_path("reference/cli/pytorch") / name).substr(0, ours.size()) ==
          ours);
  };
  check("lcurve-no-validation.out", {"rmse", "rmse_e", "rmse_f"}, {26.2, {26.2, 0.315, 0.828}},
        std::nullopt);
  check("lcurve-virial.out", {"rmse", "rmse_e", "rmse_f", "rmse_v"},
        {26.0, {26.0, 0.179, 0.823, std::nan("")}},
        Errors{25.1, {25.1, 0.172, 0.795, std::nan("")}});
}

TEST_CASE("a restart drops the lines that it will write again, and a cut-off one") {
  const testing::ScratchFolder folder;
  const auto write = [&](const char* name, std::int64_t from, std::int64_t to) {
    LearningCurve curve(folder / name, {{{"e"}, false}}, from);
    while (from < to) curve.add(from += 10, {Report{{1, {2}}}}, 1e-3);
  };
  write("unbroken", 0, 50);
  write("restarted", 0, 40);
  write("restarted", 20, 30);
  folder.write("restarted", read_text(folder / "restarted") + "      4");
  write("restarted", 30, 50);
  CHECK(read_text(folder / "restarted") == read_text(folder / "unbroken"));
}

TEST_CASE("a model is found by its path, its prefix or its folder") {
  const testing::ScratchFolder folder;
  CHECK_FAILS(find_model(folder.path()), "holds no checkpoint");
  const Path file = folder.write("saves/run.dw", "");
  folder.write("checkpoint", "saves/run.dw\n");
  for (const Path& meant : {file, folder / "saves/run", folder.path()})
    CHECK(find_model(meant) == file);
  CHECK_FAILS(find_model(folder / "other"), "no model or checkpoint");
}

}  // namespace
}  // namespace deepwell
