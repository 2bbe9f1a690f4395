#include "deepwell/formats/config_file.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/parser.h>

#include <limits>
#include <map>
#include <set>
#include <sstream>

#include "deepwell/base/error.h"
#include "deepwell/base/text.h"

namespace deepwell {
namespace {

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

/// Builds JSON from the parser's events. yaml-cpp's own tree takes a kilobyte for each number.
class YamlConverter final : public YAML::EventHandler {
 public:
  YamlConverter(std::size_t text_size, FunctionRef<void(Json&)> on_object)
      : values_left_(text_size + 1000000), on_object_(on_object) {}

  Json result() && { return std::move(root_); }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& /*mark*/, YAML::anchor_t anchor) override { add(nullptr, anchor); }

  void OnScalar(const YAML::Mark& /*mark*/, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    const bool is_plain = tag == "?" && !expects_key();
    add(is_plain ? plain_scalar(text) : Json(text), anchor);
  }

  void OnAlias(const YAML::Mark& /*mark*/, YAML::anchor_t anchor) override {
    const auto known = anchors_.find(anchor);
    if (known == anchors_.end()) check_depth(kMaxJsonDepth + 1);  // It is within what it refers to.
    add(counted_copy(known->second), YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& /*mark*/, const std::string& /*tag*/,
                       YAML::anchor_t anchor, YAML::EmitterStyle::value /*style*/) override {
    open(Json::array(), anchor);
  }
  void OnMapStart(const YAML::Mark& /*mark*/, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(Json::object(), anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override {
    on_object_(open_.back().value);
    close();
  }

 private:
  struct Collection {
    Json value;
    YAML::anchor_t anchor;
    std::optional<std::string> key;  // Whose value comes next.
    std::set<std::string> keys;
  };

  int depth() const { return static_cast<int>(open_.size()); }
  bool expects_key() const {
    return !open_.empty() && open_.back().value.is_object() && !open_.back().key;
  }

  void open(Json empty, YAML::anchor_t anchor) {
    check_depth(depth());
    open_.push_back({std::move(empty), anchor});
  }

  void close() {
    Collection closed = std::move(open_.back());
    open_.pop_back();
    add(std::move(closed.value), closed.anchor);
  }

  void add(Json value, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) anchors_[anchor] = counted_copy(value);
    if (open_.empty()) {
      root_ = std::move(value);
      return;
    }
    Collection& parent = open_.back();
    if (parent.value.is_array()) return parent.value.push_back(std::move(value));
    if (expects_key()) {
      if (value.is_structured()) throw Error("a list or mapping stands in place of a key");
      parent.key = value.is_string() ? value.get<std::string>() : value.dump();
      return check_new_key(parent.keys, *parent.key);
    }
    if (parent.key == "<<") {
      for (const Json& base : value.is_array() ? value : Json::array({value})) {
        for (const auto& [name, inherited] : base.items())
          parent.value.emplace(name, Json(inherited));
      }
    } else {
      parent.value[*parent.key] = std::move(value);
    }
    parent.key.reset();
  }

  /// Aliases let a small file stand for a huge tree, so what they copy is counted.
  Json counted_copy(const Json& value) {
    count(value, depth());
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
  std::vector<Collection> open_;
  std::map<YAML::anchor_t, Json> anchors_;
  Json root_;
};

}  // namespace

Json parse_yaml(const std::string& text, FunctionRef<void(Json&)> on_object) {
  std::istringstream stream(text);
  YamlConverter converter(text.size(), on_object);
  YAML::Parser(stream).HandleNextDocument(converter);
  return std::move(converter).result();
}

Json read_config(const Path& path) {
  const std::string text = read_text(path);
  const std::string suffix = lowercase(path.extension().string());
  return within(path.string(), [&] {
    return suffix == ".yaml" || suffix == ".yml" ? parse_yaml(text) : parse_json(text);
  });
}

}  // namespace deepwell
