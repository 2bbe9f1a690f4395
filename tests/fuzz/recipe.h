#pragma once

#include <string_view>

#include "deepwell/runtime/program.h"
#include "deepwell/tensorflow/graph_def.h"

namespace deepwell::fuzz {

/// Reads any bytes as a list of TensorFlow's operations. A mutated file seldom has a node whose
/// name, inputs and attributes all fit, and so would leave the operations themselves untried.
class Recipe {
 public:
  explicit Recipe(std::string_view bytes) : rest_(bytes) {}

  /// For each operation, the bytes of the simplest use that runs, if one is found.
  static std::vector<std::string> examples();

  bool is_finished() const { return rest_.empty(); }
  /// Adds a node, and before it any constants and placeholders that it takes.
  void add_operation();
  void drop_operation();

  std::vector<tensorflow::NodeDef> nodes;
  Feeds feeds;

 private:
  /// From 0 to count - 1.
  std::size_t choice(std::size_t count);
  template <class Item>
  Item one_of(std::initializer_list<Item> items) {
    return items.begin()[choice(items.size())];
  }
  /// Mostly small, and sometimes at the end of a type's range.
  std::int64_t integer();
  tensorflow::DataType type();
  tensorflow::Port operand();
  void add_attribute(tensorflow::NodeDef& node);

  std::string_view rest_;
};

}  // namespace deepwell::fuzz
