#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "deepwell/base/function_ref.h"

namespace deepwell {

using Json = nlohmann::ordered_json;
using Integers = std::vector<std::int64_t>;

/// An option is declared once. Its default is a member's initial value, and the struct has
///
///     void declare(Options& options) {
///       options("rcut", rcut, "Cutoff radius, Å.");
///       options.check(rcut > 0, "rcut", "must be positive");
///     }
///
/// Reading, checking, "did you mean", writing and the reference page all run that function.
/// A key may list other spellings after it: "numb_steps|stop_batch".
class Options {
 public:
  using Declare = FunctionRef<void(Options&)>;

  /// One line of the reference.
  struct Entry {
    std::string path, aliases, type, fallback, help;
  };
  struct Reference {
    std::vector<Entry> entries;
    std::vector<std::string> ignored, refused;
    std::vector<const void*> registries;  // Those whose kinds are among the entries.
    std::string schema;                   // The same as a JSON Schema.
  };

  /// Takes the values from `given`, and throws if it is not valid. Keys that start with an
  /// underscore are comments. Returns the keys that were ignored.
  static std::vector<std::string> read(const Json& given, Declare declare, std::string path = "");
  /// Every option with its present value.
  static Json write(Declare declare);
  /// Throws if values that were set in C++ would not pass as an input.
  static void validate(Declare declare);
  static Reference describe(Declare declare, std::string path = "");

  /// T is one of the types listed at the end of options.cpp.
  template <class T>
  void operator()(std::string_view key, T& value, std::string_view help);

  template <class T>
  void required(std::string_view key, T& value, std::string_view help) {
    (*this)(key, value, help);
    require(key);
  }

  /// A nested object. If it is absent, its options keep their defaults.
  void section(std::string_view key, Declare declare);

  template <class Settings>
  void section(std::string_view key, Settings& settings)
    requires requires { settings.declare(*this); }
  {
    section(key, [&](Options& inner) { settings.declare(inner); });
  }

  template <class Settings>
  void section(std::string_view key, std::optional<Settings>& settings) {
    if (!settings && (has(key) || is_describing())) settings.emplace();
    if (settings) section(key, *settings);
    know(key);
  }

  /// A list of nested objects.
  template <class Settings>
  void sections(std::string_view key, std::vector<Settings>& list, std::string_view help) {
    if (is_reading()) list = std::vector<Settings>(list_length(key));
    if (is_describing()) {
      return sections(key, help, 1, [](std::size_t, Options& inner) { Settings().declare(inner); });
    }
    sections(key, help, list.size(),
             [&](std::size_t index, Options& inner) { list[index].declare(inner); });
  }

  /// Reports `problem` unless `holds`. Unknown keys are reported first, since a misspelt key
  /// usually is the cause.
  void check(bool holds, std::string_view key, std::string_view problem);
  /// A key that must have one of a few values.
  void check_one_of(std::string_view key, const std::string& value,
                    const std::vector<std::string>& allowed);

  /// Keys that only steer another framework, and change no result.
  void ignore(std::initializer_list<std::string_view> keys);
  /// A key that would change the result and is not implemented. Only `neutral`, as JSON, passes.
  void refuse(std::string_view key, std::string_view neutral = "null");

  /// For the reference: whether that registry is met for the first time, and the options of one of
  /// its kinds, which are listed under "PATH[kind]". `kind` lists its spellings, with commas.
  bool is_new_registry(const void* registry);
  void describe_kind(std::string_view kind, Declare declare);

  bool is_describing() const { return describing_; }
  bool is_reading() const { return given_ != nullptr; }
  /// Whether the input gives the key a value other than null.
  bool has(std::string_view key) const;
  [[noreturn]] void fail(std::string_view key, std::string_view problem) const;

 private:
  Options(const Json* given, Json& written, std::string path, Reference& reference);

  void run(Declare declare);
  std::size_t list_length(std::string_view key) const;
  void sections(std::string_view key, std::string_view help, std::size_t count,
                FunctionRef<void(std::size_t, Options&)> declare);
  void know(std::string_view key);
  void record(std::string_view key, Json value);
  void require(std::string_view key);
  const Json* find(std::string_view key) const;
  std::string path_of(std::string_view key) const;

  const Json* given_;  // Null unless reading.
  Json& written_;      // The values or, when describing, their schema.
  std::string path_;
  Reference& reference_;
  bool describing_ = false;
  std::vector<std::string> known_;
  std::string first_problem_;
};

}  // namespace deepwell
