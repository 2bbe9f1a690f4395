#pragma once

#include <functional>

#include "deepwell/graph/ops.h"
#include "deepwell/tensorflow/graph_def.h"

namespace deepwell::tensorflow {

class Extents;

/// A node that is being imported, with our tensors for its inputs.
class Operation {
 public:
  Operation(const NodeDef& node, Tensors inputs, Extents& extents)
      : node(node), inputs_(std::move(inputs)), extents_(extents) {}

  /// For its attributes.
  const NodeDef& node;

  /// An input. One that a mapping never asks for is an error.
  const Tensor& operator[](std::size_t index);
  std::size_t size() const { return inputs_.size(); }
  /// The first `count`, or all.
  Tensors inputs(std::optional<std::size_t> count = std::nullopt);
  void ignore_inputs() { asked_ = size(); }
  /// All inputs, once they are known to have one dtype and to broadcast.
  Tensors alike();

  /// The attribute that names a type.
  DType dtype(std::string_view key) const { return node.get<DataType>(key).dtype(); }
  DType dtype(std::string_view key, DType fallback) const;

  /// The numbers of a tensor, unless they depend on an input whose value is not known.
  std::optional<Array> known(const Tensor& tensor);
  /// An input that must be known, such as a list of axes.
  Integers integers(std::size_t index);
  std::int64_t integer(std::size_t index);

  /// A length, or a list of them. They need not be known.
  Extent extent(const Tensor& scalar);
  Shape shape(const Tensor& list);
  /// A length that only the caller or a later equate() determines.
  Extent unknown_extent(std::string_view label) const;

  /// Makes the lengths equal, or throws. It may end the mapping, which then runs again.
  static void equate(const Extent& a, const Extent& b);
  static void equate(const Shape& a, const Shape& b);
  /// The same for the axes that would meet in broadcasting. An unknown length is never taken for 1.
  static void align(const Shape& a, const Shape& b);

  /// Throws if the node has inputs that were never asked for.
  void check_inputs_used() const;

 private:
  Tensors inputs_;
  Extents& extents_;
  std::size_t asked_ = 0;
  int extent_count_ = 0;
};

/// How each of TensorFlow's operations is made from our primitives:
///
///     Operations operations = Operations::standard();
///     operations.add("Cube", [](Operation& op) { return op[0] * square(op[0]); });
class Operations {
 public:
  using Mapping = std::function<Tensors(Operation&)>;

  /// All that Deepwell knows.
  static const Operations& standard();

  /// `names` may list several: "Add|AddV2". A mapping replaces any earlier one.
  Operations& add(std::string_view names, const Mapping& mapping);
  /// For an operation with one output.
  Operations& add(std::string_view names, std::function<Tensor(Operation&)> mapping);

  /// Null if there is none.
  const Mapping* find(std::string_view name) const;
  std::vector<std::string> names() const;

 private:
  std::map<std::string, Mapping, std::less<>> mappings_;
};

}  // namespace deepwell::tensorflow
