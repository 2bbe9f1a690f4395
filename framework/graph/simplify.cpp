#include "deepwell/graph/ops.h"
#include "deepwell/graph/rewrite.h"

namespace deepwell {
namespace {

/// cast(constant) is a constant.
Tensor fold_cast(const Tensor& converted, const Uses& /*uses*/) {
  const Tensor& x = converted->operands[0];
  if (!x.is(op::constant)) return {};
  return constant(stored_array(x).converted(converted.dtype()), converted.weak());
}

/// x + 0 = x, x - 0 = x, x * 1 = x, x / 1 = x. Not x * 0 = 0, which fails for NaN.
Rule drop_neutral(const Primitive& operation, double neutral, bool commutes) {
  return {"drop a neutral operand", &operation, [=](const Tensor& result, const Uses&) {
            for (int side = commutes ? 0 : 1; side < 2; ++side) {
              if (constant_value(result->operands[side]) != neutral) continue;
              return broadcast(result->operands[1 - side], result.shape());
            }
            return Tensor();
          }};
}

/// --x = x
Tensor drop_double_negation(const Tensor& negated, const Uses& /*uses*/) {
  const Tensor& x = negated->operands[0];
  return x.is(op::negate) ? x->operands[0] : Tensor();
}

/// a + -b = a - b
Tensor subtract_negated(const Tensor& total, const Uses& /*uses*/) {
  for (int side = 0; side < 2; ++side) {
    const Tensor& term = total->operands[side];
    if (term.is(op::negate)) return total->operands[1 - side] - term->operands[0];
  }
  return {};
}

/// f(broadcast(x), y) = broadcast(f(x, y)): compute on the small shape, and expand last.
Tensor broadcast_last(const Tensor& result, const Uses& /*uses*/) {
  if (!result->primitive->elementwise) return {};
  Tensors operands = result->operands;
  for (Tensor& operand : operands) {
    if (operand.is(op::broadcast)) operand = Tensor(operand->operands[0]);
  }
  return broadcast(with_operands(result, operands), result.shape());
}

/// reshape(reshape(x)) = reshape(x)
Tensor merge_reshapes(const Tensor& outer, const Uses& /*uses*/) {
  const Tensor& inner = outer->operands[0];
  return inner.is(op::reshape) ? reshape(inner->operands[0], outer.shape()) : Tensor();
}

/// Expanding, reshaping or gathering the same number everywhere is one broadcast of it.
Tensor keep_uniform(const Tensor& result, const Uses& /*uses*/) {
  const Tensor& x = result->operands[0];
  if (!x.is(op::broadcast) || x->operands[0].shape().count() != 1) return {};
  return broadcast(reshape(x->operands[0], {}), result.shape());
}

/// A slice of everything is the tensor, and a slice within one part of a concatenation is a slice
/// of that part.
Tensor slice_one_part(const Tensor& piece, const Uses& /*uses*/) {
  const Tensor& whole = piece->operands[0];
  if (piece.shape() == whole.shape()) return whole;
  if (!whole.is(op::concatenate) || whole->axis() != piece->axis()) return {};
  std::int64_t begin = piece->get("begin");
  std::int64_t end = piece->get("end");
  for (const Tensor& part : whole->operands) {
    const std::int64_t length = part.extent(piece->axis()).value();
    if (begin >= 0 && end <= length) return slice(part, piece->axis(), begin, end);
    begin -= length;
    end -= length;
  }
  return {};
}

/// Summing outer products into groups, and those into larger groups, is one sum.
Tensor merge_segment_sums(const Tensor& total, const Uses& uses) {
  const Tensor& partial = total->operands[0];
  if (!partial.is(op::segment_outer) || !uses.once(partial)) return {};
  Tensors operands = partial->operands;
  operands[0] = gather(total->operands[1], operands[0]);
  return apply(op::segment_outer, operands, total->attributes);
}

}  // namespace

const Rules& simplifications() {
  static const Rules rules{
      {"fold a cast", &op::cast, fold_cast},
      drop_neutral(op::add, 0, /*commutes=*/true),
      drop_neutral(op::subtract, 0, /*commutes=*/false),
      drop_neutral(op::multiply, 1, /*commutes=*/true),
      drop_neutral(op::divide, 1, /*commutes=*/false),
      {"drop a double negation", &op::negate, drop_double_negation},
      {"subtract a negated term", &op::add, subtract_negated},
      {"broadcast last", nullptr, broadcast_last},
      {"merge reshapes", &op::reshape, merge_reshapes},
      {"keep a broadcast uniform", &op::broadcast, keep_uniform},
      {"keep a reshape uniform", &op::reshape, keep_uniform},
      {"keep a gather uniform", &op::gather, keep_uniform},
      {"slice one part", &op::slice, slice_one_part},
      {"merge segment sums", &op::scatter_add, merge_segment_sums},
  };
  return rules;
}

}  // namespace deepwell
