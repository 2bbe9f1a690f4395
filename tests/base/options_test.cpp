#include "deepwell/base/options.h"

#include <nlohmann/json.hpp>

#include "support/errors.h"

namespace deepwell {
namespace {

struct Inner {
  double radius = 6;
  void declare(Options& options) {
    options("radius", radius, "How far.");
    options.check(radius > 0, "radius", "must be positive");
  }
};

struct Outer {
  std::int64_t steps = 0;
  std::variant<std::string, Integers> sizes = "auto";
  std::optional<std::int64_t> seed;
  Inner inner;
  std::optional<Inner> extra;

  void declare(Options& options) {
    options.required("steps|stop_batch", steps, "How many.");
    options("sizes", sizes, "How large.");
    options("seed", seed, "Which.");
    options.section("inner", inner);
    options.section("extra", extra);
    options.ignore({"tensorboard"});
    options.refuse("huber", "false");
  }
};

Outer read(std::string_view text, std::vector<std::string>* ignored = nullptr) {
  Outer outer;
  const auto skipped =
      Options::read(Json::parse(text), [&](Options& options) { outer.declare(options); });
  if (ignored != nullptr) *ignored = skipped;
  return outer;
}

TEST_CASE("options take given values under any spelling, and keep their defaults otherwise") {
  std::vector<std::string> ignored;
  Outer outer = read(R"({"stop_batch": 1e6, "sizes": [1, 2], "seed": 4294967295, "_comment": 1,
                         "tensorboard": true, "huber": false})",
                     &ignored);
  CHECK(ignored == std::vector<std::string>{"tensorboard"});
  CHECK(
      Options::write([&](Options& options) { outer.declare(options); }) ==
      Json::parse(
          R"({"steps": 1000000, "sizes": [1, 2], "seed": 4294967295, "inner": {"radius": 6.0}})"));
  CHECK(read(R"({"steps": 1, "extra": {}})").extra.has_value());
  CHECK_FALSE(read(R"({"steps": 1, "extra": null})").extra.has_value());
}

TEST_CASE("an unknown key names the nearest known one, before the missing key that it causes") {
  CHECK_FAILS(read(R"({"stepz": 1})"), "unknown key 'stepz'; did you mean 'steps'?");
  CHECK_FAILS(read(R"({"steps": 1, "inner": {"Radios": 1}})"),
              "'inner.Radios'; did you mean 'radius'?");
}

TEST_CASE("a bad value is reported with its path") {
  CHECK_FAILS(read("{}"), "steps is missing");
  CHECK_FAILS(read("[]"), "must be an object");
  CHECK_FAILS(read(R"({"steps": 1.5})"), "steps must be of type integer, not 1.5");
  CHECK_FAILS(read(R"({"steps": 1, "sizes": [true]})"), "sizes must be of type string or list");
  CHECK_FAILS(read(R"({"steps": 1, "stop_batch": 2})"), "given twice");
  CHECK_FAILS(read(R"({"steps": 1, "inner": {"radius": -1}})"), "inner.radius must be positive");
  CHECK_FAILS(read(R"({"steps": 1, "huber": true})"), "huber = true is not implemented");
}

TEST_CASE("the reference comes from the same declarations") {
  Outer outer;
  const Options::Reference reference =
      Options::describe([&](Options& options) { outer.declare(options); });
  REQUIRE(reference.entries.size() == 5);
  CHECK(reference.entries[0].aliases == "stop_batch");
  CHECK(reference.entries[0].fallback == "required");
  CHECK(reference.entries[4].path == "extra.radius");
  CHECK(reference.entries[4].fallback == "6.0");
  CHECK(reference.refused == std::vector<std::string>{"huber"});
}

}  // namespace
}  // namespace deepwell
