#include "deepwell/formats/config_file.h"

#include <yaml-cpp/yaml.h>

#include <set>

#include "deepwell/base/error.h"
#include "deepwell/base/text.h"

namespace deepwell {
namespace {

constexpr int kMaxDepth = 64;

void check_depth(int depth) {
  if (depth > kMaxDepth) throw Error("values nest more than {} deep", kMaxDepth);
}

/// Of two values for one key, one would be lost in silence.
void check_new_key(std::set<std::string>& seen, const std::string& key) {
  if (!seen.insert(key).second && !key.starts_with('_'))
    throw Error("the key '{}' is given twice", key);
}

class YamlConverter {
 public:
  /// Aliases let a small file stand for a huge tree, so the values are counted.
  explicit YamlConverter(std::size_t text_size) : values_left_(text_size + 1000000) {}

  Json convert(const YAML::Node& node, int depth) {
    check_depth(depth);
    if (values_left_-- == 0) throw Error("its aliases expand to too many values");
    if (node.IsScalar()) return scalar(node);
    if (node.IsMap()) return object(node, depth);
    if (!node.IsSequence()) return nullptr;
    Json list = Json::array();
    for (const YAML::Node& item : node) list.push_back(convert(item, depth + 1));
    return list;
  }

 private:
  /// By YAML 1.2, so that the elements N, Y and No are not taken for booleans.
  static Json scalar(const YAML::Node& node) {
    const std::string& text = node.Scalar();
    if (node.Tag() != "?") return text;  // Quoted.
    const std::string_view unsigned_text =
        std::string_view(text).substr(text.starts_with('+') ? 1 : 0);
    if (const auto integer = to_number<std::int64_t>(unsigned_text)) return *integer;
    if (const auto number = to_number<double>(unsigned_text)) return *number;
    const std::string lower = lowercase(text);
    if (lower == "true" || lower == "false") return lower == "true";
    return text;
  }

  Json object(const YAML::Node& node, int depth) {
    Json object = Json::object();
    std::set<std::string> seen;
    for (const auto& entry : node) {
      const auto key = entry.first.as<std::string>();
      check_new_key(seen, key);
      Json value = convert(entry.second, depth + 1);
      if (key != "<<") {
        object[key] = std::move(value);
        continue;
      }
      for (const Json& base : value.is_array() ? value : Json::array({value})) {
        for (const auto& [name, inherited] : base.items()) object.emplace(name, Json(inherited));
      }
    }
    return object;
  }

  std::size_t values_left_;
};

}  // namespace

Json parse_json(std::string_view text) {
  std::vector<std::set<std::string>> keys;  // Of each object that is open.
  const auto watch = [&](int depth, Json::parse_event_t event, const Json& value) {
    check_depth(depth);
    if (event == Json::parse_event_t::object_start) keys.emplace_back();
    if (event == Json::parse_event_t::object_end) keys.pop_back();
    if (event == Json::parse_event_t::key) check_new_key(keys.back(), value.get<std::string>());
    return true;
  };
  try {
    return Json::parse(text, watch, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();  // "[json.exception.parse_error.101] parse ..."
    throw Error("{}", message.substr(message.find(' ') + 1));
  }
}

Json parse_yaml(const std::string& text) {
  return YamlConverter(text.size()).convert(YAML::Load(text), 0);
}

Json read_config(const Path& path) {
  const std::string text = read_text(path);
  const std::string suffix = lowercase(path.extension().string());
  return within(path.string(), [&] {
    return suffix == ".yaml" || suffix == ".yml" ? parse_yaml(text) : parse_json(text);
  });
}

}  // namespace deepwell
