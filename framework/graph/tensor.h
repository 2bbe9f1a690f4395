#pragma once

#include <cstdint>
#include <iosfwd>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "deepwell/base/function_ref.h"
#include "deepwell/graph/array.h"

namespace deepwell {

struct Node;
struct Primitive;

struct TensorType {
  ScalarType scalar;
  Shape shape;

  bool operator==(const TensorType&) const = default;
};

/// A value in a computation. Operations on tensors compute nothing: they build a graph of
/// immutable nodes, which can be differentiated, rewritten and compiled into a Program.
class Tensor {
 public:
  /// No value: what stands for an absent operand or gradient.
  Tensor() = default;
  explicit Tensor(std::shared_ptr<const Node> node) : node_(std::move(node)) {}

  /// A literal, which is weakly typed.
  template <Native T>
  Tensor(T value) : Tensor(literal(Array::scalar(value))) {}

  bool defined() const { return node_ != nullptr; }
  const Node& node() const;
  const Node* operator->() const { return &node(); }
  /// The identity of the node, as a key for maps.
  const Node* id() const { return node_.get(); }
  bool is(const Primitive& primitive) const;

  const TensorType& type() const;
  DType dtype() const { return type().scalar.dtype; }
  bool weak() const { return type().scalar.weak; }
  const Shape& shape() const { return type().shape; }
  int rank() const { return shape().rank(); }
  const Extent& extent(int axis) const { return shape()[axis]; }

 private:
  friend struct Node;
  static Tensor literal(const Array& value);

  std::shared_ptr<const Node> node_;
};

using Tensors = std::vector<Tensor>;
using Attribute = std::variant<std::int64_t, std::string, Dims, Shape, ScalarType, Array>;
using Attributes = std::map<std::string, Attribute, std::less<>>;

struct Node {
  Node(const Primitive& primitive, Tensors operands, Attributes attributes);
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node();

  template <class T = std::int64_t>
  const T& get(std::string_view key) const {
    return std::get<T>(attribute(key));
  }
  const Attribute& attribute(std::string_view key) const;
  /// An integer attribute that numbers an axis.
  int axis(std::string_view key = "axis") const { return static_cast<int>(get(key)); }

  const Primitive* primitive;
  Tensors operands;
  Attributes attributes;
  TensorType type;
  /// The module that it belongs to. See scope.h.
  std::string_view scope;
};

/// What one row (a position on the first axis) of a result needs from an operand.
enum class Reads : std::uint8_t {
  own_row,  // The row at the same position.
  whole,    // Any of it, in a way that does not depend on the position.
  across,   // Neither: the result cannot be computed a few rows at a time.
};

/// An operation: its type rule and its derivative. Kernels belong to the back ends.
struct Primitive {
  std::string_view name;
  /// The type of the result, from operands and attributes. Throws if they do not fit.
  TensorType (*infer)(const Node& node);
  /// The gradient by one operand, built from primitives, so that any order follows. Null, or an
  /// undefined result, means zero.
  Tensor (*pullback)(const Tensor& result, const Tensor& gradient, int operand) = nullptr;
  /// Null means `across`.
  Reads (*reads)(const Node& node, int operand) = nullptr;
  /// For products, how many multiplications the whole result takes.
  Extent (*multiplications)(const Node& node) = nullptr;
  /// Whether operands broadcast, and each element of the result depends on theirs alone.
  bool elementwise = false;
};

/// After a run, `variable` holds `value`. All values are computed from the state before the run.
/// A run that throws may have made some of its updates.
struct Update {
  Tensor variable;
  Tensor value;
};

Tensor apply(const Primitive& primitive, Tensors operands, Attributes attributes = {});

/// The same operation on other operands, or the tensor itself if they are its own.
Tensor with_operands(const Tensor& tensor, Tensors operands);

/// Every node that the roots depend on, themselves included, operands before their users.
Tensors topological_order(std::span<const Tensor> roots);
/// The same, without the nodes that are done and what is reached only through them.
Tensors topological_order(std::span<const Tensor> roots, FunctionRef<bool(const Tensor&)> is_done);

/// "weak float64[atoms, 3]".
std::string format_as(const TensorType& type);
/// The operation with its attributes and type: "slice{axis=1, begin=0, end=2}: float32[atoms, 2]".
std::string format_as(const Tensor& tensor);
std::string format_as(const Attributes& attributes);
std::ostream& operator<<(std::ostream& stream, const Tensor& tensor);

}  // namespace deepwell
