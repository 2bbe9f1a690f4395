#include "deepwell/formats/json_text.h"

#include "deepwell/base/error.h"

namespace deepwell {

void check_depth(int depth) {
  if (depth > kMaxJsonDepth) throw Error("values nest more than {} deep", kMaxJsonDepth);
}

/// Of two values for one key, one would be lost in silence.
void check_new_key(std::set<std::string>& seen, const std::string& key) {
  if (!seen.insert(key).second && !key.starts_with('_'))
    throw Error("the key '{}' is given twice", key);
}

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

}  // namespace deepwell
