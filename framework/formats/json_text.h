#pragma once

#include <map>
#include <nlohmann/json.hpp>

#include "deepwell/base/options.h"

namespace deepwell {

constexpr int kMaxJsonDepth = 64;

/// Throws beyond kMaxJsonDepth.
void check_depth(int depth);

/// Puts JSON together from what a parser meets, in linear time, which the library's own ordered
/// objects do not take. Throws if a key is repeated, unless it starts with an underscore, or if
/// values nest too deep.
class JsonBuilder {
 public:
  void open_array() { open(false); }
  void open_object() { open(true); }
  /// Returns what was opened last, for the caller to add.
  Json close();

  bool expects_key() const { return !open_.empty() && open_.back().is_object && !open_.back().key; }
  void add_key(std::string key);
  void add(Json value);

  int depth() const { return static_cast<int>(open_.size()); }
  Json result() && { return std::move(root_); }

 private:
  struct Collection {
    bool is_object = false;
    Json::array_t values;
    std::map<std::string, std::size_t> positions;  // Among the values, by key.
    std::optional<std::size_t> key;                // The position of the value that comes next.
  };

  void open(bool is_object);

  std::vector<Collection> open_;
  Json root_;
};

/// JSON, with comments allowed, under the rules of JsonBuilder.
Json parse_json(std::string_view text);

}  // namespace deepwell
