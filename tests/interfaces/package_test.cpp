#include <catch2/catch_test_macros.hpp>

#include "deepwell/base/error.h"
#include "deepwell/formats/model_file.h"
#include "deepwell/potential/evaluator.h"
#include "support/files.h"
#include "support/potentials.h"
#include "support/shell.h"

namespace deepwell::testing {
namespace {

TEST_CASE("an outside CMake project links the installed libraries, wherever they are moved") {
  const ScratchFolder folder;
  const auto model = small_model();
  save_model(folder / "frozen_model.dw", *model);
  const auto succeed = [&](const std::string& command) {
    const int status = run_shell(folder.path(), fmt::format("({}) >log 2>&1", command));
    INFO(command << "\n" << read_file(folder / "log"));
    REQUIRE(status == 0);
    return read_file(folder / "log");
  };
  const std::string cmake = shell_word(DEEPWELL_CMAKE);
  succeed(fmt::format("{} --install {} --prefix first && mv first installed", cmake,
                      shell_word(DEEPWELL_BINARY_DIR)));
  succeed(
      fmt::format("CC={} CXX={} {} -S {} -B build -G {} -DCMAKE_MAKE_PROGRAM={} "
                  "-DCMAKE_PREFIX_PATH=\"$PWD/installed\" && {} --build build",
                  shell_word(DEEPWELL_CC), shell_word(DEEPWELL_CXX), cmake,
                  shell_word(source_path("examples/installed")), shell_word(DEEPWELL_GENERATOR),
                  shell_word(DEEPWELL_MAKE), cmake));

  const Frame water{.types = {0, 1, 1}, .positions = {{0, 0, 0}, {0.96, 0, 0}, {-0.24, 0.93, 0}}};
  const std::string expected = fmt::format("{:.8f} eV\n", Evaluator(*model)(water).energy);
  CHECK(succeed("build/energy_in_c") == expected);
  CHECK(succeed("build/energy_in_cpp") == expected);
  CHECK(succeed("installed/bin/deepwell show frozen_model.dw type-map").find('H') !=
        std::string::npos);
}

}  // namespace
}  // namespace deepwell::testing
