#include "deepwell/base/options.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "deepwell/base/error.h"
#include "deepwell/base/text.h"

namespace deepwell {
namespace {

/// How a C++ type is read from and written to JSON. read() returns false if the JSON does not fit.
template <class T>
struct Codec {
  static std::string name() {
    if (std::same_as<T, bool>) return "boolean";
    if (std::same_as<T, std::string>) return "string";
    return std::same_as<T, double> ? "number" : "integer";
  }

  static Json schema() { return {{"type", name()}}; }

  static bool fits(const Json& json) {
    if (std::same_as<T, bool>) return json.is_boolean();
    if (std::same_as<T, std::string>) return json.is_string();
    if (!json.is_number()) return false;
    const auto number = json.get<double>();
    // People write 1e6 steps.
    return std::same_as<T, double> ? std::isfinite(number)
                                   : number == std::floor(number) && std::abs(number) < 0x1p63;
  }

  static bool read(const Json& json, T& value) {
    if (fits(json)) value = json.get<T>();
    return fits(json);
  }

  static Json write(const T& value) { return value; }
};

template <class T>
struct Codec<std::optional<T>> {
  static std::string name() { return Codec<T>::name() + " or null"; }
  static Json schema() { return {{"anyOf", {Codec<T>::schema(), {{"type", "null"}}}}}; }

  static bool read(const Json& json, std::optional<T>& value) {
    T held{};
    const bool fits = Codec<T>::read(json, held);
    value = fits ? std::optional(std::move(held)) : std::nullopt;
    return fits || json.is_null();
  }

  static Json write(const std::optional<T>& value) {
    return value ? Codec<T>::write(*value) : Json();
  }
};

template <class T>
struct Codec<std::vector<T>> {
  static std::string name() { return "list of (" + Codec<T>::name() + ")"; }
  static Json schema() { return {{"type", "array"}, {"items", Codec<T>::schema()}}; }

  static bool read(const Json& json, std::vector<T>& values) {
    if (!json.is_array()) return false;
    values.clear();
    for (const Json& item : json) {
      T value{};
      if (!Codec<T>::read(item, value)) return false;
      values.push_back(value);
    }
    return true;
  }

  static Json write(const std::vector<T>& values) {
    Json list = Json::array();
    for (const auto& value : values) list.push_back(Codec<T>::write(value));
    return list;
  }
};

template <class... Ts>
struct Codec<std::variant<Ts...>> {
  static std::string name() {
    return fmt::to_string(fmt::join(std::vector{Codec<Ts>::name()...}, " or "));
  }

  static Json schema() { return {{"anyOf", Json::array({Codec<Ts>::schema()...})}}; }

  static bool read(const Json& json, std::variant<Ts...>& value) {
    const auto read_as = [&]<class T>(T alternative) {
      const bool fits = Codec<T>::read(json, alternative);
      if (fits) value = std::move(alternative);
      return fits;
    };
    return (read_as(Ts()) || ...);
  }

  static Json write(const std::variant<Ts...>& value) {
    return std::visit([]<class T>(const T& held) { return Codec<T>::write(held); }, value);
  }
};

std::string main_spelling(std::string_view key) { return std::string(split(key, '|')[0]); }

std::string excerpt(const Json& json) {
  constexpr std::size_t kShown = 60;
  const std::string text =
      json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
  return text.size() > kShown ? text.substr(0, kShown) + "..." : text;
}

/// The schema of a section, which takes comments and no keys but its own.
Json closed(Json schema) {
  schema["type"] = Json::array({"object", "null"});
  schema["patternProperties"]["^_"] = true;
  schema["unevaluatedProperties"] = false;
  return schema;
}

}  // namespace

Options::Options(const Json* given, Json& written, std::string path, Reference& reference)
    : given_(given), written_(written), path_(std::move(path)), reference_(reference) {}

std::vector<std::string> Options::read(const Json& given, Declare declare, std::string path) {
  Json written;
  Reference reference;
  Options(&given, written, std::move(path), reference).run(declare);
  return reference.ignored;
}

Json Options::write(Declare declare) {
  Json written;
  Reference reference;
  Options(nullptr, written, "", reference).run(declare);
  return written;
}

void Options::validate(Declare declare) { write(declare); }

Options::Reference Options::describe(Declare declare, std::string path) {
  Json written;
  Reference reference;
  Options options(nullptr, written, std::move(path), reference);
  options.describing_ = true;
  options.run(declare);
  reference.schema = closed(written).dump();
  return reference;
}

void Options::run(Declare declare) {
  if (given_ != nullptr && !given_->is_object()) {
    throw Error("{} must be an object of keys and values, not {}",
                path_.empty() ? "the input" : path_, excerpt(*given_));
  }
  written_ = Json::object();
  declare(*this);
  if (describing_) return;
  for (const auto& [key, value] : (is_reading() ? *given_ : written_).items()) {
    if (key.starts_with('_') || key == "$schema" || std::ranges::count(known_, key) > 0) continue;
    throw Error("unknown key '{}'; did you mean '{}'?", path_of(key), nearest(key, known_));
  }
  if (!first_problem_.empty()) throw Error("{}", first_problem_);
}

template <class T>
void Options::operator()(std::string_view key, T& value, std::string_view help) {
  know(key);
  if (const Json* json = find(key); json != nullptr && !Codec<T>::read(*json, value)) {
    fail(key, fmt::format("must be of type {}, not {}", Codec<T>::name(), excerpt(*json)));
  }
  Json written = Codec<T>::write(value);
  if (!describing_) return record(key, std::move(written));
  Json schema = Codec<T>::schema();
  schema["description"] = help;
  schema["default"] = written;
  record(key, std::move(schema));
  const std::vector<std::string_view> spellings = split(key, '|');
  reference_.entries.push_back(
      {path_of(key), fmt::to_string(fmt::join(spellings.begin() + 1, spellings.end(), ", ")),
       Codec<T>::name(), written.dump(), std::string(help)});
}

void Options::section(std::string_view key, Declare declare) {
  know(key);
  const Json absent = Json::object();
  const Json* given = given_ == nullptr ? nullptr : has(key) ? find(key) : &absent;
  Json written;
  Options inner(given, written, path_of(key), reference_);
  inner.describing_ = describing_;
  try {
    inner.run(declare);
  } catch (const Error& error) {
    if (given != &absent) throw;
    // The section may be there under a misspelt name, which is the better thing to report.
    if (first_problem_.empty()) first_problem_ = error.what();
  }
  record(key, describing_ ? closed(std::move(written)) : std::move(written));
}

void Options::record(std::string_view key, Json value) {
  if (!describing_) {
    written_[main_spelling(key)] = std::move(value);
    return;
  }
  const std::vector<std::string_view> spellings = split(key, '|');
  for (const std::string_view spelling : spellings) {
    written_["properties"][spelling] = value;
    // Editors still check such a key, and no longer offer it.
    value["doNotSuggest"] = true;
  }
}

std::size_t Options::list_length(std::string_view key) const {
  if (!has(key)) return 0;
  if (!find(key)->is_array()) fail(key, fmt::format("must be a list, not {}", excerpt(*find(key))));
  return find(key)->size();
}

void Options::sections(std::string_view key, std::string_view help, std::size_t count,
                       FunctionRef<void(std::size_t, Options&)> declare) {
  know(key);
  if (describing_)
    reference_.entries.push_back({path_of(key), "", "list of objects", "[]", std::string(help)});
  Json list = Json::array();
  for (std::size_t index = 0; index < count; ++index) {
    Options inner(is_reading() ? &find(key)->at(index) : nullptr, list.emplace_back(),
                  describing_ ? path_of(key) + "[]" : fmt::format("{}.{}", path_of(key), index),
                  reference_);
    inner.describing_ = describing_;
    inner.run([&](Options& options) { declare(index, options); });
  }
  if (describing_) {
    list = {{"type", Json::array({"array", "null"})},
            {"description", help},
            {"items", closed(list[0])}};
  }
  record(key, std::move(list));
}

bool Options::is_new_registry(const void* registry) {
  std::vector<const void*>& registries = reference_.registries;
  const auto known = std::ranges::find(registries, registry);
  const std::string anchor = fmt::format("kinds{}", known - registries.begin());
  written_["$ref"] = "#" + anchor;
  if (const std::string kind = written_["properties"]["type"].value("default", ""); !kind.empty()) {
    written_["if"]["required"] = Json::array({"type"});
    written_["else"]["$ref"] = fmt::format("#{}-{}", anchor, kind);
  }
  if (known != registries.end()) return false;
  registries.push_back(registry);
  written_["$defs"]["kinds"]["$anchor"] = anchor;
  return true;
}

void Options::describe_kind(std::string_view kind, Declare declare) {
  const std::vector<std::string_view> spellings = split(kind, ",", EmptyParts::drop);
  Json written;
  Options inner(nullptr, written, fmt::format("{}[{}]", path_, spellings[0]), reference_);
  inner.describing_ = true;
  inner.run(declare);

  Json& kinds = written_["$defs"]["kinds"];
  Json condition;
  condition["properties"]["type"]["enum"] = spellings;
  condition["required"] = Json::array({"type"});
  written["$anchor"] = fmt::format("{}-{}", kinds["$anchor"].get<std::string>(), spellings[0]);
  kinds["allOf"].push_back({{"if", condition}, {"then", written}});
  for (const std::string_view name : spellings) kinds["properties"]["type"]["enum"].push_back(name);
}

void Options::check(bool holds, std::string_view key, std::string_view problem) {
  if (!holds && first_problem_.empty())
    first_problem_ = fmt::format("{} {}", path_of(key), problem);
}

void Options::check_one_of(std::string_view key, const std::string& value,
                           const std::vector<std::string>& allowed) {
  if (describing_) written_["properties"][main_spelling(key)]["examples"] = allowed;
  if (std::ranges::count(allowed, value) > 0) return;
  fail(key,
       fmt::format("is '{}', but only these are implemented: {}", value, fmt::join(allowed, ", ")));
}

void Options::ignore(std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    know(key);
    if (describing_ || find(key) != nullptr) reference_.ignored.push_back(path_of(key));
    if (describing_) record(key, {{"description", "Ignored."}, {"doNotSuggest", true}});
  }
}

void Options::refuse(std::string_view key, std::string_view neutral) {
  know(key);
  if (describing_) {
    reference_.refused.push_back(path_of(key));
    record(key, {{"description", "Not implemented."},
                 {"doNotSuggest", true},
                 {"enum", Json::array({nullptr, Json::parse(neutral)})}});
  }
  if (has(key) && *find(key) != Json::parse(neutral)) {
    fail(key, fmt::format("= {} is not implemented", excerpt(*find(key))));
  }
}

bool Options::has(std::string_view key) const {
  const Json* json = find(key);
  return json != nullptr && !json->is_null();
}

void Options::fail(std::string_view key, std::string_view problem) const {
  throw Error("{} {}", path_of(key), problem);
}

void Options::know(std::string_view key) {
  for (const std::string_view spelling : split(key, '|')) known_.emplace_back(spelling);
}

void Options::require(std::string_view key) {
  if (describing_) {
    reference_.entries.back().fallback = "required";
    written_["properties"][main_spelling(key)].erase("default");
  }
  check(!is_reading() || has(key), key, "is missing");
}

const Json* Options::find(std::string_view key) const {
  const Json* found = nullptr;
  if (given_ == nullptr) return found;
  for (const std::string_view spelling : split(key, '|')) {
    const auto entry = given_->find(spelling);
    if (entry == given_->end()) continue;
    if (found != nullptr) fail(key, fmt::format("is given twice, once as '{}'", spelling));
    found = &*entry;
  }
  return found;
}

std::string Options::path_of(std::string_view key) const {
  return (path_.empty() ? "" : path_ + ".") + main_spelling(key);
}

#define DEEPWELL_OPTION_TYPE(...) \
  template void Options::operator()(std::string_view, __VA_ARGS__&, std::string_view)

DEEPWELL_OPTION_TYPE(bool);
DEEPWELL_OPTION_TYPE(double);
DEEPWELL_OPTION_TYPE(std::int64_t);
DEEPWELL_OPTION_TYPE(std::string);
DEEPWELL_OPTION_TYPE(std::optional<bool>);
DEEPWELL_OPTION_TYPE(std::optional<double>);
DEEPWELL_OPTION_TYPE(std::optional<std::int64_t>);
DEEPWELL_OPTION_TYPE(std::optional<std::string>);
DEEPWELL_OPTION_TYPE(std::optional<std::vector<double>>);
DEEPWELL_OPTION_TYPE(std::optional<Integers>);
DEEPWELL_OPTION_TYPE(std::optional<std::variant<std::int64_t, Integers>>);
DEEPWELL_OPTION_TYPE(std::variant<double, std::vector<double>>);
DEEPWELL_OPTION_TYPE(std::vector<std::optional<std::variant<double, std::vector<double>,
                                                            std::vector<std::vector<double>>>>>);
DEEPWELL_OPTION_TYPE(std::optional<std::variant<double, std::vector<double>>>);
DEEPWELL_OPTION_TYPE(Integers);
DEEPWELL_OPTION_TYPE(std::vector<bool>);
DEEPWELL_OPTION_TYPE(std::vector<Integers>);
DEEPWELL_OPTION_TYPE(std::vector<std::optional<double>>);
DEEPWELL_OPTION_TYPE(std::vector<std::string>);
DEEPWELL_OPTION_TYPE(std::variant<bool, std::vector<bool>>);
DEEPWELL_OPTION_TYPE(std::variant<std::int64_t, Integers>);
DEEPWELL_OPTION_TYPE(std::variant<std::string, Integers>);
DEEPWELL_OPTION_TYPE(std::variant<std::string, std::vector<double>>);
DEEPWELL_OPTION_TYPE(std::variant<std::vector<bool>, Integers, std::vector<std::string>>);
DEEPWELL_OPTION_TYPE(std::variant<std::string, std::int64_t, Integers>);
DEEPWELL_OPTION_TYPE(std::variant<std::string, std::vector<std::string>>);

#undef DEEPWELL_OPTION_TYPE

}  // namespace deepwell
