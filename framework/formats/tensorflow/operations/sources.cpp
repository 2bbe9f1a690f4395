#include <algorithm>
#include <cmath>

#include "deepwell/tensorflow/operations/axes.h"
#include "deepwell/tensorflow/operations/families.h"

// Nodes that start a computation, and those that only pass it on.

namespace deepwell::tensorflow {
namespace {

Tensor map_placeholder(Operation& op) {
  const std::optional<Integers> lengths = op.node.get("shape", PartialShape()).lengths;
  if (!lengths) throw Error("its rank is not known, so it must be fed");
  Shape shape;
  for (const std::int64_t length : *lengths) {
    shape = shape + Shape{length == -1 ? op.unknown_extent(std::to_string(shape.rank())) : length};
  }
  return input(op.node.name, op.dtype("dtype"), shape);
}

Tensor map_constant(Operation& op) {
  // A file of a few bytes must not fill the memory, so more repeats than this stay a broadcast.
  constexpr std::int64_t kMostRepeats = 1 << 16;
  const auto& stored = op.node.get<StoredTensor>("value");
  if (op.node.get("dtype", stored.type).name != stored.type.name) {
    throw Error("it is declared as another type than its value, which is {}", stored.type.name);
  }
  if (stored.type.name == "DT_STRING") return {};
  const Shape shape(std::vector<Extent>(stored.lengths.begin(), stored.lengths.end()));
  const Array& listed = stored.numbers;
  const std::int64_t repeats = shape.count().value() - listed.size();
  const DType dtype = stored.type.dtype();
  if (repeats == 0) return constant(listed.view(shape.dims()));

  const Array last = listed.size() == 0 ? Array(dtype, {}) : listed.view({}, listed.size() - 1);
  if (repeats > kMostRepeats) {
    return reshape(concatenate({constant(listed), broadcast(constant(last), {repeats})}, 0), shape);
  }
  const Array whole(dtype, shape.dims());
  whole.view(listed.dims()).assign(listed);
  for (std::int64_t at = listed.size(); at < whole.size(); ++at) whole.view({}, at).assign(last);
  return constant(whole);
}

Tensor map_variable(Operation& op) {
  if (op.size() == 0) throw Error("the graph does not hold its value; freeze the graph first");
  const std::optional<Array> value = op.known(op[0]);
  if (!value) throw Error("its initial value depends on an input");
  return variable(value->clone(), op.node.name);
}

/// Only the assignment that gives a variable its initial value, which it has already.
Tensors map_assignment(Operation& op) {
  const std::optional<Array> value = op.known(op[1]);
  if (!op[0].is(op::variable) || !value || !identical(*value, stored_array(op[0]))) {
    throw Error("changing a variable is not implemented");
  }
  return {};
}

Tensors map_assertion(Operation& op) {
  const std::optional<Array> holds = op.known(op[0]);
  if (holds && holds->item() == 0) throw Error("the assertion does not hold");
  op.ignore_inputs();
  return {};
}

Tensor map_range(Operation& op) {
  op.alike();
  const Tensor start = reshape(op[0], {});
  const Tensor step = reshape(op[2], {});
  if (const std::optional<Array> size = op.known(step); size && size->item() == 0) {
    throw Error("its step is 0");
  }
  const Tensor span = reshape(op[1], {}) - start;
  const Tensor count =
      constant_value(step) == 1 && is_integer(span.dtype()) ? span : -floor(-span / step);
  return start + cast(iota(op.extent(cast(count, DType::int64))), start.dtype()) * step;
}

Tensor lengths_of(Operation& op, const Tensor& x) {
  const DType dtype = op.dtype("out_type", DType::int32);
  if (std::ranges::all_of(x.shape(), &Extent::is_static)) {
    const Dims dims = x.shape().dims();
    return constant(Array({x.rank()}, Integers(dims.begin(), dims.end())).converted(dtype));
  }
  Tensors lengths;
  lengths.reserve(x.rank());
  for (const Extent& extent : x.shape()) lengths.push_back(reshape(extent_value(extent), {1}));
  return cast(concatenate(lengths, 0), dtype);
}

}  // namespace

void add_sources(Operations& operations) {
  operations.add("Placeholder|PlaceholderV2", map_placeholder)
      .add("Const", map_constant)
      .add("Variable|VariableV2|VarHandleOp", map_variable)
      .add("Assign|AssignVariableOp", map_assignment)
      .add("Assert", map_assertion)
      .add("NoOp|VarIsInitializedOp|IsVariableInitialized",
           [](Operation& op) {
             op.ignore_inputs();
             return Tensors();
           })
      .add("ReadVariableOp", [](Operation& op) { return op[0]; })
      .add("Identity|Snapshot|PlaceholderWithDefault|CheckNumerics|EnsureShape",
           [](Operation& op) {
             // A node of its own, so that replacing it leaves its source's other users alone.
             const Tensor& x = op[0];
             if (x.is(op::constant) || x.is(op::variable)) return x;
             return apply(op::reshape, {x}, {{"shape", x.shape()}});
           })
      .add("IdentityN", [](Operation& op) { return op.inputs(); })
      .add("StopGradient|PreventGradient", [](Operation& op) { return stop_gradient(op[0]); })
      .add("Cast", [](Operation& op) { return cast(op[0], op.dtype("DstT")); })
      .add("Fill", [](Operation& op) { return broadcast(reshape(op[1], {}), op.shape(op[0])); })
      .add("ZerosLike", [](Operation& op) { return full(op[0].type(), 0); })
      .add("OnesLike", [](Operation& op) { return full(op[0].type(), 1); })
      .add("Range", map_range)
      .add("Shape|VariableShape", [](Operation& op) { return lengths_of(op, op[0]); })
      .add("ShapeN",
           [](Operation& op) {
             Tensors shapes = op.inputs();
             for (Tensor& x : shapes) x = lengths_of(op, x);
             return shapes;
           })
      .add("Size",
           [](Operation& op) {
             return cast(extent_value(op[0].shape().count()), op.dtype("out_type", DType::int32));
           })
      .add("Rank", [](Operation& op) { return constant(Array::scalar(op[0].rank())); });
}

}  // namespace deepwell::tensorflow
