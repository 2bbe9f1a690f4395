#include "deepwell/graph/leaves.h"

#include <utility>

#include "deepwell/graph/layout.h"

namespace deepwell {
namespace {

TensorType stored_type(const Node& node) {
  const auto& value = node.get<Array>("value");
  return {{value.dtype(), node.attributes.contains("weak")}, Shape(value.dims())};
}

}  // namespace

constexpr Primitive op::input{"input", [](const Node& node) -> TensorType {
                                return {node.get<ScalarType>("type"), node.get<Shape>("shape")};
                              }};

Tensor input(std::string name, ScalarType type, Shape shape) {
  return apply(op::input, {},
               {{"name", std::move(name)}, {"type", type}, {"shape", std::move(shape)}});
}

constexpr Primitive op::constant{"constant", stored_type};

Tensor constant(const Array& value, bool weak) {
  Attributes attributes{{"value", value.clone()}};
  if (weak) attributes["weak"] = 1;
  return apply(op::constant, {}, std::move(attributes));
}

constexpr Primitive op::variable{"variable", stored_type};

Tensor variable(Array storage, std::string name) {
  Attributes attributes{{"value", std::move(storage)}};
  if (!name.empty()) attributes["name"] = std::move(name);
  return apply(op::variable, {}, std::move(attributes));
}

const Array& stored_array(const Tensor& tensor) { return tensor->get<Array>("value"); }

std::optional<double> constant_value(const Tensor& tensor) {
  if (!tensor.is(op::constant) || stored_array(tensor).size() != 1) return std::nullopt;
  return stored_array(tensor).item();
}

Tensor full(const TensorType& type, double value) {
  const Array number = Array::scalar(value).converted(type.scalar.dtype);
  return broadcast(constant(number, type.scalar.weak), type.shape);
}

constexpr Primitive op::iota{"iota", [](const Node& node) -> TensorType {
                               return {DType::int32, node.get<Shape>("shape")};
                             }};

Tensor iota(const Extent& length) { return apply(op::iota, {}, {{"shape", Shape{length}}}); }

// Its operand is never read: it has no elements, and brings the extent along in its shape.
constexpr Primitive op::extent_value{
    "extent_value", [](const Node&) -> TensorType { return {{DType::int64, true}, {}}; }};

Tensor extent_value(const Extent& extent) {
  if (extent.is_static()) return extent.value();
  return apply(op::extent_value, {zeros({extent, 0}, DType::boolean)});
}

}  // namespace deepwell
