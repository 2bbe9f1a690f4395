#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "cli/workspace.h"
#include "support/shell.h"

namespace deepwell::testing {
namespace {

/// No file can grow beyond that. The log goes through a pipe, to which the limit does not apply.
std::string with_room_for(int kilobytes, std::string_view command) {
  return fmt::format("set -o pipefail; (ulimit -f {}; {}) 2>&1 | cat", kilobytes, command);
}

std::string tiny_frames() { return shell_word(data("ethanol/validation.xyz")); }

TEST_CASE_METHOD(Workspace, "a full disk ends a run with an error, and keeps its last checkpoint") {
  write_tiny_input("short.json", R"({"training": {"numb_steps": 4, "max_ckpt_keep": 1}})");
  succeed("deepwell train short.json");
  const std::string listing = succeed("ls -A").log;
  const std::string checkpoint = read("model.ckpt.dw");
  write_tiny_input("short.json", R"({"training": {"max_ckpt_keep": 1}})");
  check_refused(with_room_for(8, "deepwell train short.json --resume"),
                "cannot write model.ckpt-8.dw: File too large");
  CHECK(succeed("ls -A").log == listing);
  CHECK((read("model.ckpt.dw") == checkpoint));

  write_tiny_input("short.json",
                   R"({"training": {"numb_steps": 999, "save_freq": 999, "disp_freq": 1}})");
  check_refused(with_room_for(8, "deepwell train short.json --resume"), "cannot write lcurve.out");
  CHECK(read("lcurve.out").ends_with('\n'));
  CHECK((read("model.ckpt.dw") == checkpoint));
}

TEST_CASE_METHOD(Workspace, "no output is cut short in silence, and none stays half written") {
  const std::string model = shell_word(source_path("tests/formats/version_1/model.dw"));
  const std::string inputs = fmt::format(" -m {} -s {}", model, tiny_frames());
  for (const std::string& command :
       {"freeze -o out.dw -c " + model, "convert-backend " + model + " out.dp",
        "convert-backend " + model + " out.yaml", "convert " + tiny_frames() + " out.hdf5",
        "convert " + tiny_frames() + " out", "label -o out.xyz" + inputs, "test -d out" + inputs}) {
    check_refused(with_room_for(2, "deepwell " + command), "File too large");
    CHECK(succeed("ls -A").log.empty());
  }
  check_refused("deepwell show " + model + " >/dev/full", "standard output is cut short");
  check_refused("deepwell test -l /dev/full" + inputs, "the log file /dev/full is cut short");
  CHECK(run("deepwell test" + inputs + " 2>/dev/full").status == 1);

  check_refused(with_room_for(4, fmt::format("deepwell md -m {} {} --every 1 -o path.xyz", model,
                                             tiny_frames())),
                "cannot write path.xyz");
  succeed("deepwell convert path.xyz whole_frames");
}

TEST_CASE_METHOD(Workspace, "a damaged checkpoint is detected, and the one before it is named") {
  const std::string folder = GENERATE("", "saves/");
  write_tiny_input("input.json", folder.empty() ? "{}" : R"({"training": {"save_dir": "saves"}})");
  succeed("deepwell train input.json");
  const std::string whole = read("model.ckpt.dw");
  std::string flipped = whole;
  flipped.back() ^= 1;
  const std::string advice = "The last intact checkpoint is " + folder;
  for (const std::string& damaged : {flipped, whole.substr(0, whole.size() / 2),
                                     std::string(whole.size(), '\0'), std::string()}) {
    write("damaged", damaged);
    succeed("cat damaged >model.ckpt.dw");  // In place, and so under both of its names.
    check_refused("deepwell train input.json --resume", advice + "model.ckpt-8.dw");
  }
  check_refused("deepwell freeze -c " + folder + "model.ckpt-12", advice + "model.ckpt-8.dw");
  succeed("deepwell train input.json --restart " + folder + "model.ckpt-8.dw");
  CHECK((read("model.ckpt.dw") == whole));

  write(folder + "model.ckpt-8.dw", flipped);
  check_refused("deepwell test -s none -m " + folder + "model.ckpt-8", advice + "model.ckpt-4.dw");
}

TEST_CASE_METHOD(Workspace,
                 "a loss that is not finite names its frame, and nothing of it is saved") {
  write_tiny_input("input.json", R"({"model": {"fitting_net": {"precision": "float32"}}})");
  succeed("deepwell train input.json && deepwell freeze && mkdir run");
  const auto check = [&](std::string_view force, std::string_view training,
                         std::string_view words) {
    succeed(fmt::format("head -n 55 {} | sed '36s/[^ ]*$/{}/' >bad.xyz", tiny_frames(), force));
    write_tiny_input("bad.json",
                     fmt::format(R"({{"model": {{"fitting_net": {{"precision": "float32"}}}},
                                                 "training": {{"save_freq": 12, {}}}}})",
                                 training));
    const Finished finished = run("cd run && deepwell train ../bad.json -i ../frozen_model.dw");
    INFO(finished.log);
    CHECK(finished.status == 1);
    REQUIRE(finished.says(words));
    CHECK_FALSE(has("run/model.ckpt.dw"));
    return finished.log;
  };
  const std::string in_one_batch = R"("training_data": {"systems": "../bad.xyz", "batch_size": 5})";
  check("1e200", in_one_batch, "the loss of step 1 is not finite, on ../bad.xyz, frame 3\n");
  check("1e200", R"("validation_data": {"systems": "../bad.xyz", "batch_size": 5})",
        "the validation loss is not finite, on ../bad.xyz, frame 3\n");
  // These losses are finite. Their gradients, or the squares of those, are too large for float32.
  const std::string one_by_one = R"("training_data": {"systems": "../bad.xyz"})";
  for (const char* force : {"1e100", "1e25"}) {
    const std::string log = check(force, one_by_one, "is not finite. The largest loss");
    CHECK(log.substr(log.find(", on ", log.find("The largest")))
              .starts_with(", on ../bad.xyz, frame 3"));
  }
  check("1e100", one_by_one + R"(, "gradient_max_norm": 1)",
        "is not finite, on ../bad.xyz, frame 3\n");
}

TEST_CASE_METHOD(Workspace, "a run destroys no file of another that it finds in its folder") {
  write_tiny_input("first/input.json", R"({"training": {"enable_ema": true, "seed": 2},
                                           "validating": {"full_validation": true}})");
  write_tiny_input("foreign/input.json");
  succeed("(cd first && deepwell train input.json) && (cd foreign && deepwell train input.json)");
  write_tiny_input("same.json", R"({"validating": {"full_validation": true}})");
  write_tiny_input("renamed.json", R"({"training": {"save_ckpt": "other"}})");
  for (const std::string start :
       {"../same.json", "../renamed.json", "../same.json --restart ../foreign/model.ckpt-4.dw"}) {
    succeed("rm -rf run && cp -r first run && cd run && deepwell train " + start);
    for (const Path& file : std::filesystem::directory_iterator(*this / "first")) {
      CAPTURE(start, file);
      const Path aside = "run/previous-run-1" / file.filename();
      CHECK((read(has(aside) ? aside : "run" / file.filename()) == read_file(file)));
    }
  }

  // A copy of its own checkpoint goes on with its own files.
  succeed("cd first && cp model.ckpt-4.dw copy.dw && deepwell train input.json -r copy.dw");
  CHECK_FALSE(has("first/previous-run-1"));
}

TEST_CASE_METHOD(Workspace,
                 "files of format version 1 give their numbers, and newer ones are refused") {
  succeed("cp " + shell_word(source_path("tests/formats/version_1")) + "/* .");
  const Finished tested = succeed("deepwell test -m model.dw -s predicted.xyz");
  CHECK(tested.number("Energy RMSE  ") < 1e-11);
  CHECK(tested.number("Force  RMSE") < 1e-11);

  CHECK(model_difference(*this / "model.ckpt-4.dw", *this / "model.dw") > 1e-3);
  succeed("deepwell train input.json --restart model.ckpt-4.dw");
  CHECK(model_difference(*this / "model.ckpt.dw", *this / "model.dw") < 1e-10);

  succeed(R"(LC_ALL=C sed 's/"version":"1"/"version":"2"/' model.ckpt-4.dw >newer.dw)");
  for (const std::string command : {"show newer.dw", "train input.json --restart newer.dw"}) {
    check_refused("deepwell " + command,
                  "newer.dw: it has format version 2, and this release reads version 1");
  }
}

}  // namespace
}  // namespace deepwell::testing
