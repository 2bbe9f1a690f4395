#include "deepwell/graph/tables.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <ranges>
#include <unordered_set>
#include <utility>

#include "deepwell/base/error.h"
#include "deepwell/graph/ops.h"
#include "deepwell/graph/rewrite.h"

namespace deepwell {
namespace {

/// Points, and coefficients, per piece. A high degree needs the fewest points in all, and their
/// number is the depth of the products that the table leads to.
constexpr std::int64_t kOrder = 16;

/// For the error estimate below, relative to a curve's largest value. The estimate is pessimistic:
/// real errors are about a hundredth of it.
double tolerance(DType dtype) { return dtype == DType::float64 ? 1e-8 : 1e-5; }

/// Pieces are equal in this function of the distance from the low end, and so grow longer with it.
/// The inputs are standardised and have a long upper tail, where the networks are saturated and
/// smooth. On trained models this takes half the pieces, or fewer.
Tensor squeeze(const Tensor& distance) { return log(1 + distance); }
Tensor stretch(const Tensor& squeezed) { return exp(squeezed) - 1; }

Tensor matrix(std::int64_t rows, std::int64_t columns, FunctionRef<double(double, double)> entry) {
  std::vector<double> entries;
  for (std::int64_t row = 0; row < rows; ++row) {
    for (std::int64_t column = 0; column < columns; ++column) {
      entries.push_back(entry(static_cast<double>(row), static_cast<double>(column)));
    }
  }
  return constant(Array({rows, columns}, entries), /*weak=*/true);
}

/// Point j of a piece lies at t = cos(angle(j)). The ends are among the points, so the pieces join
/// and no kink can hide between two of them.
double angle(double point) { return std::numbers::pi * point / (kOrder - 1); }

/// [coefficient, point]: the cosine transform from values to coefficients.
Tensor values_to_coefficients() {
  const auto weight = [](double index) { return index == 0 || index == kOrder - 1 ? 0.5 : 1.0; };
  return matrix(kOrder, kOrder, [&](double degree, double point) {
    return 2.0 / (kOrder - 1) * weight(degree) * weight(point) * std::cos(degree * angle(point));
  });
}

/// [k, n]: the derivative of T_n is the sum of entry (k, n) times T_k.
Tensor differentiation(std::int64_t count) {
  return matrix(count, count, [](double k, double n) {
    return k < n && std::fmod(n - k, 2) == 1 ? (k == 0 ? n : 2 * n) : 0.0;
  });
}

/// The family's values at other rows. They are computed in float64, so that rounding neither
/// spoils the slopes nor passes for an error of the table.
Tensor evaluate_at(const Tensor& curve, const Tensor& x, const Tensor& member) {
  const Tensor& old_x = curve->operands[1];
  const Tensor& old_member = curve->operands[2];
  const std::string& rows = old_x.extent(0).symbols()[0];
  const auto has_rows = [&](const Tensor& tensor) {
    return std::ranges::count(tensor.shape().count().symbols(), rows) > 0;
  };

  // The function's own nodes: those that lead to its result other than through x and the member.
  std::unordered_set<const Node*> inside{curve->operands[0].id()};
  const Tensors nodes = topological_order({curve->operands.data(), 1});
  for (const Tensor& tensor : std::views::reverse(nodes)) {
    if (!inside.contains(tensor.id()) || tensor.id() == old_x.id() ||
        tensor.id() == old_member.id())
      continue;
    for (const Tensor& operand : tensor->operands) inside.insert(operand.id());
  }

  std::unordered_set<const Node*> moved{x.id(), member.id()};
  const auto is_moved = [&](const Tensor& tensor) { return moved.contains(tensor.id()); };
  const auto rebuild = [&](const Tensor& tensor, Tensors operands) {
    if (tensor.id() == old_x.id()) return x;
    if (tensor.id() == old_member.id()) return member;
    if (!inside.contains(tensor.id())) return tensor;
    const bool expands_to_rows = tensor.is(op::broadcast) && has_rows(tensor);
    if (!expands_to_rows && std::ranges::none_of(operands, is_moved)) return tensor;

    for (Tensor& operand : operands) {
      if (is_floating(operand.dtype())) operand = cast(operand, DType::float64);
    }
    Attributes attributes = tensor->attributes;
    for (auto& [key, attribute] : attributes) {
      if (auto* type = std::get_if<ScalarType>(&attribute); type && is_floating(type->dtype)) {
        *type = DType::float64;
      }
      auto* shape = std::get_if<Shape>(&attribute);
      for (int axis = 0; shape != nullptr && axis < shape->rank(); ++axis) {
        *shape = shape->with(axis, (*shape)[axis].substituted(rows, x.extent(0)));
      }
    }
    Tensor rebuilt = apply(*tensor->primitive, std::move(operands), std::move(attributes));
    moved.insert(rebuilt.id());
    return rebuilt;
  };
  return transform({curve->operands[0]}, rebuild)[0];
}

/// One family of curves, interpolated.
class Table {
 public:
  Table(const Tensor& curve, Extent pieces)
      : pieces_(std::move(pieces)), family_(curve->get("family")), member_(curve->operands[2]) {
    const Tensor& x = curve->operands[1];
    const Tensor count = extent_value(pieces_);
    // A range narrower than 1 would only magnify rounding errors in the slope.
    const Tensor low = stop_gradient(min(x));
    const Tensor width = maximum(squeeze(stop_gradient(max(x)) - low), 1) / count;

    const Tensor position = squeeze(x - low) / width;
    const Tensor piece = minimum(floor(position), count - 1);
    piece_ = reshape(cast(piece, DType::int32), {x.extent(0)});
    basis_ = chebyshev(2 * (position - piece) - 1, kOrder);
    fit(curve, cast(low, DType::float64), cast(width, DType::float64));
  }

  const Tensor& error() const { return error_; }
  const Tensor& member() const { return member_; }
  bool has_one_member() const { return family_ == 1; }

  /// [row, width]
  Tensor values() const {
    const Shape by_piece{family_ * pieces_, kOrder, coefficients_.extent(2)};
    return segment_matmul(basis_, reshape(coefficients_, by_piece), with_piece(member_));
  }

  /// segment_outer(weights, values(), segment, ...), where all rows of a segment are on the curve
  /// `segment_member`. Summing the basis first leaves one product per segment, not one per row.
  Tensor weighted_sums(const Tensor& weights, const Tensor& segment,
                       const Tensor& segment_member) const {
    const Extent& segments = segment_member.extent(0);
    const Extent& channels = weights.extent(1);
    const Tensor moments = segment_outer(weights, basis_, with_piece(segment), segments * pieces_);
    const Tensor by_channel =
        transpose(reshape(moments, {segments, pieces_, channels, kOrder}), {0, 2, 1, 3});
    const Tensor sums = segment_matmul(reshape(by_channel, {segments * channels, pieces_ * kOrder}),
                                       coefficients_, repeat_rows(segment_member, channels));
    return reshape(sums, {segments, channels, sums.extent(1)});
  }

 private:
  Tensor with_piece(const Tensor& index) const { return index * extent_value(pieces_) + piece_; }

  void fit(const Tensor& curve, const Tensor& low, const Tensor& width) {
    const Extent& outputs = curve.extent(1);
    const Tensor inside =
        matrix(1, kOrder, [](double, double point) { return (1 + std::cos(angle(point))) / 2; });
    const Tensor points =
        low + stretch(width * (column(iota(pieces_)) + inside));  // [piece, point]
    const Tensor x =
        reshape(broadcast(points, {family_, pieces_, kOrder}), {family_ * pieces_ * kOrder, 1});
    const Tensor values = evaluate_at(curve, x, repeat_rows(iota(family_), pieces_ * kOrder));
    const Tensor coefficients =
        matmul(values_to_coefficients(), reshape(values, {family_ * pieces_, kOrder, outputs}));
    coefficients_ =
        cast(reshape(coefficients, {family_, pieces_ * kOrder, outputs}), curve.type().scalar);

    // What is left out is smaller than the last two terms (one may vanish by symmetry), and the
    // slope of a polynomial of degree n is at most n^2 times its size.
    const auto largest = [&](const Tensor& numbers) {  // [member]
      return max(
          abs(reshape(numbers, {family_, numbers.shape().count().divided_by(family_).value()})), 1);
    };
    const Tensor tail = largest(slice(coefficients, 1, kOrder - 2, kOrder));
    const Tensor allowed = tolerance(curve.dtype()) * largest(values) + 1e-300;
    error_ = stop_gradient(max(tail / allowed) * (1 + 2 * kOrder * kOrder / width));
  }

  Extent pieces_, family_;
  Tensor member_, piece_;  // [row]
  Tensor basis_;           // [row, order]
  Tensor coefficients_;    // [member, piece * order, width]
  Tensor error_;
};

}  // namespace

constexpr Primitive op::curve{
    .name = "curve",
    .infer =
        [](const Node& node) {
          const Tensor& y = node.operands[0];
          const Tensor& x = node.operands[1];
          if (y.rank() != 2 || x.type() != TensorType{y.type().scalar, {y.extent(0), 1}}) {
            throw Error("{} is not a curve over {}", y.type(), x.type());
          }
          check_index(node.operands[2], x.extent(0));
          return y.type();
        },
    .pullback = pull_back_first};

Tensor curves(const Tensor& x, const Tensor& member, std::int64_t family_size,
              FunctionRef<Tensor(const Tensor&, const Tensor&)> function) {
  const Tensor index = as_index(member);
  return apply(op::curve, {function(x, index), x, index}, {{"family", family_size}});
}

constexpr Primitive op::chebyshev{
    .name = "chebyshev",
    .infer = [](const Node& node) -> TensorType {
      const Tensor& t = node.operands[0];
      if (!is_floating(t.dtype()) || t.rank() != 2 || t.extent(1) != 1 || node.get("count") < 2) {
        throw Error("needs a column of numbers and a count above 1, not {} and {}", t.type(),
                    node.get("count"));
      }
      return {t.type().scalar, t.shape().with(1, node.get("count"))};
    },
    .pullback =
        [](const Tensor& basis, const Tensor& gradient, int) {
          const Tensor slopes = deepwell::matmul(basis, differentiation(basis->get("count")));
          return deepwell::sum(gradient * slopes, 1, Axis::keep);
        },
    .reads = [](const Node&, int) { return Reads::own_row; }};

Tensor chebyshev(const Tensor& t, std::int64_t count) {
  return apply(op::chebyshev, {t}, {{"count", count}});
}

Tabulated tabulate(const Tensors& outputs, const Extent& pieces) {
  Tabulated result;
  std::unordered_map<const Node*, Table> table_of;  // By the node of its values.
  result.outputs = transform(outputs, [&](const Tensor& original, Tensors operands) {
    Tensor tensor = with_operands(original, std::move(operands));
    if (tensor.is(op::curve) && tensor.extent(0).is_symbol() && !is_half(tensor.dtype())) {
      Table table(tensor, pieces);
      result.error = result.error.defined() ? maximum(result.error, table.error()) : table.error();
      Tensor values = table.values();
      table_of.emplace(values.id(), std::move(table));
      return values;
    }
    if (tensor.is(op::segment_outer) && tensor->operands.size() == 3 &&
        table_of.contains(tensor->operands[2].id())) {
      const Tensor& segment = tensor->operands[0];
      const Table& table = table_of.at(tensor->operands[2].id());
      const Tensor& member = table.member();
      if (table.has_one_member()) {
        return table.weighted_sums(tensor->operands[1], segment,
                                   zeros({tensor.extent(0)}, DType::int32));
      }
      if (member.is(op::gather) && member->operands[1].id() == segment.id() &&
          member->operands[0].extent(0) == tensor.extent(0)) {
        return table.weighted_sums(tensor->operands[1], segment, member->operands[0]);
      }
    }
    return tensor;
  });
  return result;
}

}  // namespace deepwell
