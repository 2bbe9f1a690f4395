#include "deepwell/formats/json_text.h"

#include <utility>

#include "deepwell/base/error.h"

namespace deepwell {
namespace {

class JsonEvents final : public Json::json_sax_t {
 public:
  explicit JsonEvents(JsonBuilder& builder) : builder_(builder) {}

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(std::int64_t value) override { return add(value); }
  bool number_unsigned(std::uint64_t value) override { return add(value); }
  bool number_float(double value, const std::string& /*text*/) override { return add(value); }
  bool string(std::string& value) override { return add(std::move(value)); }
  bool binary(binary_t& /*value*/) override { return false; }  // Text has none.

  bool start_array(std::size_t /*size*/) override {
    builder_.open_array();
    return true;
  }
  bool start_object(std::size_t /*size*/) override {
    builder_.open_object();
    return true;
  }
  bool key(std::string& key) override {
    builder_.add_key(std::move(key));
    return true;
  }
  bool end_array() override { return add(builder_.close()); }
  bool end_object() override { return add(builder_.close()); }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& error) override {
    constexpr std::size_t kShown = 400;             // It quotes the whole of a bad string.
    const std::string_view message = error.what();  // "[json.exception.parse_error.101] parse ..."
    throw Error("{}", message.substr(message.find(' ') + 1, kShown));
  }

 private:
  bool add(Json value) {
    builder_.add(std::move(value));
    return true;
  }

  JsonBuilder& builder_;
};

}  // namespace

void check_depth(int depth) {
  if (depth > kMaxJsonDepth) throw Error("values nest more than {} deep", kMaxJsonDepth);
}

void JsonBuilder::open(bool is_object) {
  check_depth(depth() + 1);
  open_.push_back({.is_object = is_object});
}

Json JsonBuilder::close() {
  Collection closed = std::move(open_.back());
  open_.pop_back();
  if (!closed.is_object) return std::move(closed.values);
  std::vector<const std::string*> keys(closed.values.size());
  for (const auto& [key, position] : closed.positions) keys[position] = &key;
  Json::object_t object;
  object.reserve(keys.size());
  for (std::size_t at = 0; at < keys.size(); ++at)
    object.emplace_back(*keys[at], std::move(closed.values[at]));
  return object;
}

void JsonBuilder::add_key(std::string key) {
  Collection& object = open_.back();
  const auto [entry, is_new] = object.positions.try_emplace(std::move(key), object.values.size());
  // Of two values for one key, one would be lost in silence.
  if (!is_new && !entry->first.starts_with('_'))
    throw Error("the key '{}' is given twice", entry->first);
  if (is_new) object.values.emplace_back();
  object.key = entry->second;
}

void JsonBuilder::add(Json value) {
  if (open_.empty()) {
    root_ = std::move(value);
  } else if (Collection& parent = open_.back(); parent.is_object) {
    parent.values[std::exchange(parent.key, std::nullopt).value()] = std::move(value);
  } else {
    parent.values.push_back(std::move(value));
  }
}

Json parse_json(std::string_view text) {
  JsonBuilder builder;
  JsonEvents events(builder);
  Json::sax_parse(text, &events, Json::input_format_t::json, /*strict=*/true,
                  /*ignore_comments=*/true);
  return std::move(builder).result();
}

}  // namespace deepwell
