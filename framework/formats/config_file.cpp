#include "deepwell/formats/config_file.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <limits>
#include <map>
#include <set>
#include <sstream>

#include "deepwell/base/error.h"
#include "deepwell/base/text.h"

namespace deepwell {
namespace {

/// Bytes. The parser of YAML may take hundreds of times as many.
constexpr std::size_t kMaxJsonInput = 16'000'000;
constexpr std::size_t kMaxYamlInput = 2'000'000;

/// By YAML 1.2, so that the elements N, Y and No are not taken for booleans.
Json plain_scalar(const std::string& text) {
  using Limits = std::numeric_limits<double>;
  const std::string_view unsigned_text =
      std::string_view(text).substr(text.starts_with('+') ? 1 : 0);
  if (const auto integer = to_number<std::int64_t>(unsigned_text)) return *integer;
  if (const auto number = to_number<double>(unsigned_text)) return *number;
  const std::string lower = lowercase(unsigned_text);
  if (lower == "true" || lower == "false") return lower == "true";
  if (lower == ".nan") return Limits::quiet_NaN();
  if (lower == ".inf") return Limits::infinity();
  if (lower == "-.inf") return -Limits::infinity();
  return text;
}

/// Replaces the key << by those keys of the mappings under it that the object lacks.
Json with_inherited(Json object) {
  if (!object.contains("<<")) return object;
  std::set<std::string> taken;
  for (const auto& [key, value] : object.items()) taken.insert(key);
  Json::object_t merged;
  for (const auto& [key, value] : object.items()) {
    if (key != "<<") {
      merged.emplace_back(key, std::move(value));
      continue;
    }
    for (const Json& base : value.is_array() ? value : Json::array({value})) {
      if (!base.is_object()) throw Error("the key << takes only mappings");
      for (const auto& [name, inherited] : base.items()) {
        if (taken.insert(name).second) merged.emplace_back(name, inherited);
      }
    }
  }
  return merged;
}

/// Builds JSON from the parser's events. yaml-cpp's own tree takes a kilobyte for each number.
class YamlConverter final : public YAML::EventHandler {
 public:
  YamlConverter(std::size_t text_size, FunctionRef<void(Json&)> on_object)
      : values_left_(text_size + 1000000), on_object_(on_object) {}

  Json result() && { return std::move(builder_).result(); }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& /*mark*/, YAML::anchor_t anchor) override { add(nullptr, anchor); }

  void OnScalar(const YAML::Mark& /*mark*/, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    const bool is_plain = tag == "?" && !builder_.expects_key();
    add(is_plain ? plain_scalar(text) : Json(text), anchor);
  }

  void OnAlias(const YAML::Mark& /*mark*/, YAML::anchor_t anchor) override {
    const auto known = anchors_.find(anchor);
    if (known == anchors_.end()) check_depth(kMaxJsonDepth + 1);  // It is within what it refers to.
    add(counted_copy(known->second), YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& /*mark*/, const std::string& /*tag*/,
                       YAML::anchor_t anchor, YAML::EmitterStyle::value /*style*/) override {
    builder_.open_array();
    open_anchors_.push_back(anchor);
  }
  void OnMapStart(const YAML::Mark& /*mark*/, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    builder_.open_object();
    open_anchors_.push_back(anchor);
  }
  void OnSequenceEnd() override { add_closed(builder_.close()); }
  void OnMapEnd() override {
    Json object = with_inherited(builder_.close());
    on_object_(object);
    add_closed(std::move(object));
  }

 private:
  void add_closed(Json value) {
    add(std::move(value), open_anchors_.back());
    open_anchors_.pop_back();
  }

  void add(Json value, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) anchors_[anchor] = counted_copy(value);
    if (!builder_.expects_key()) return builder_.add(std::move(value));
    if (value.is_structured()) throw Error("a list or mapping stands in place of a key");
    builder_.add_key(value.is_string() ? value.get<std::string>() : value.dump());
  }

  /// Aliases let a small file stand for a huge tree, so what they copy is counted.
  Json counted_copy(const Json& value) {
    count(value, builder_.depth());
    return value;
  }

  void count(const Json& value, int level) {
    check_depth(level);
    spend(value.is_string() ? value.get_ref<const std::string&>() : std::string_view());
    if (!value.is_structured()) return;
    for (const auto& [key, child] : value.items()) {
      if (value.is_object()) spend(key);
      count(child, level + 1);
    }
  }

  void spend(std::string_view text) {
    const std::size_t values = 1 + text.size() / sizeof(Json);
    if (values > values_left_) throw Error("its aliases expand to too many values");
    values_left_ -= values;
  }

  std::size_t values_left_;
  FunctionRef<void(Json&)> on_object_;
  JsonBuilder builder_;
  std::vector<YAML::anchor_t> open_anchors_;  // Of each list and mapping that is open.
  std::map<YAML::anchor_t, Json> anchors_;
};

/// The parser's messages point at these characters without naming them, and an editor hides them.
Json parse_yaml_input(std::string text) {
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  try {
    return parse_yaml(text);
  } catch (const YAML::ParserException& error) {
    for (const auto& [bytes, cause] : {std::pair("\n\t", "a line starts with a tab"),
                                       {"\xC2\xA0", "the file has a no-break space"}}) {
      if (text.find(bytes) != std::string::npos)
        throw Error("{}; {}, which YAML does not take for a blank", error.what(), cause);
    }
    throw;
  }
}

}  // namespace

Json parse_yaml(const std::string& text, FunctionRef<void(Json&)> on_object) {
  std::istringstream stream(text);
  YAML::Parser parser(stream);
  const auto next_document = [&]() -> std::optional<Json> {
    YamlConverter converter(text.size(), on_object);
    if (!parser.HandleNextDocument(converter)) return std::nullopt;
    return std::move(converter).result();
  };
  Json first = next_document().value_or(Json());
  // A closing --- starts an empty one.
  if (const auto second = next_document(); second && (!second->is_null() || next_document()))
    throw Error("a second document follows the first; remove the --- between them");
  return first;
}

Json read_config(const Path& path) {
  const std::string suffix = lowercase(path.extension().string());
  const bool is_yaml = suffix == ".yaml" || suffix == ".yml";
  const std::size_t limit = is_yaml ? kMaxYamlInput : kMaxJsonInput;
  const std::string text = read_file(path, limit + 1);  // Both parsers skip a byte-order mark.
  return within(path.string(), [&] {
    if (text.size() > limit) {
      throw Error("an input in {} may have at most {} MB", is_yaml ? "YAML" : "JSON",
                  limit / 1'000'000);
    }
    if (is_yaml) return parse_yaml_input(text);
    check_is_text(text);
    return parse_json(text);
  });
}

}  // namespace deepwell
