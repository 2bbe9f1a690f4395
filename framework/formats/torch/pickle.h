#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace deepwell::torch {

/// A Python value, as data. Values may refer to one another in a cycle.
struct Value {
  enum class Kind : std::uint8_t {
    none,
    boolean,
    integer,
    real,
    text,
    bytes,
    list,       // Also a tuple or a set.
    dict,       // Its items are key, value, key, value ...
    global,     // A class or function. Its items are the module and the name.
    object,     // A call that was not made. Its items are the global and the list of arguments.
    reference,  // To something outside the pickle. Its item says what.
  };

  /// "module.name" of a global, or of the one that an object calls. Otherwise empty.
  std::string class_name() const;
  /// The entry of a dict, or null.
  const Value* find(std::string_view key) const;

  // These throw if the value is of another kind, or too short.
  const Value& operator[](std::size_t index) const;
  const Value& arguments() const;
  const std::vector<Value*>& as_list() const;
  std::int64_t as_integer() const;
  std::string_view as_text() const;

  Kind kind = Kind::none;
  std::int64_t integer = 0;  // Also of a boolean.
  double real = 0;
  std::string_view text;  // Also of bytes.
  std::vector<Value*> items;
  const Value* state = nullptr;  // What an object's attributes would be set from.
};

/// A pickle of protocol 2 to 5. Nothing that it names is imported or called.
class Pickle {
 public:
  explicit Pickle(std::string bytes);
  Pickle(const Pickle&) = delete;
  Pickle& operator=(const Pickle&) = delete;

  const Value& root() const { return *root_; }

 private:
  std::string bytes_;
  std::deque<Value> values_;
  const Value* root_;
};

}  // namespace deepwell::torch
