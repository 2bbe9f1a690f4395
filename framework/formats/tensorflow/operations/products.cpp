#include <algorithm>

#include "deepwell/base/text.h"
#include "deepwell/tensorflow/operations/axes.h"
#include "deepwell/tensorflow/operations/families.h"

namespace deepwell::tensorflow {
namespace {

/// Integers too: a float64 holds their sums exactly, up to 2^53.
Tensor matrix_product(const Tensor& a, const Tensor& b, Transposed transposed) {
  if (is_floating(a.dtype())) return matmul(a, b, transposed);
  return cast(matmul(cast(a, DType::float64), cast(b, DType::float64), transposed), a.dtype());
}

Tensor map_matmul(Operation& op) {
  const Tensor& a = op[0];
  const Tensor& b = op[1];
  const bool is_plain = op.node.op == "MatMul";
  if (std::min(a.rank(), b.rank()) < 2 || (is_plain && std::max(a.rank(), b.rank()) > 2)) {
    throw Error("{} and {} are not both matrices", a.shape(), b.shape());
  }
  const Transposed transposed{op.node.get(is_plain ? "transpose_a" : "adj_x", false),
                              op.node.get(is_plain ? "transpose_b" : "adj_y", false)};
  const DType dtype = op.dtype("Tout", a.dtype());
  if (op.node.op != "BatchMatMulV3") check_one_dtype({a, b});
  const Extent& depth_a = a.extent(transposed.a ? -2 : -1);
  const Extent& depth_b = b.extent(transposed.b ? -1 : -2);
  within(fmt::format("{} times {}", a.shape(), b.shape()),
         [&] { Operation::equate(depth_a, depth_b); });
  Operation::align(a.shape().part(0, a.rank() - 2), b.shape().part(0, b.rank() - 2));
  return matrix_product(cast(a, dtype), cast(b, dtype), transposed);
}

bool has_label(std::string_view labels, char label) {
  return labels.find(label) != std::string_view::npos;
}

/// Those of `labels` that are, or are not, among `others`.
std::string filtered(std::string labels, std::string_view others, bool among) {
  std::erase_if(labels, [&](char label) { return has_label(others, label) != among; });
  return labels;
}

/// The axes of an ellipsis are labelled by digits, with 0 for the last.
std::string spelt_out(std::string_view labels, int ellipsis_axes) {
  std::string spelt(labels);
  const std::size_t at = spelt.find("...");
  if (at == std::string::npos) return spelt;
  const std::string_view digits = "76543210";
  return spelt.replace(at, 3,
                       digits.substr(digits.size() - std::clamp(ellipsis_axes, 0, kMaxRank)));
}

/// A tensor with a letter for each axis.
struct Labelled {
  Tensor value;
  std::string labels;

  int axis_of(char label) const {
    if (!has_label(labels, label)) throw Error("no input has the label '{}'", label);
    return static_cast<int>(labels.find(label));
  }

  Shape shape_of(std::string_view some) const {
    Shape shape;
    for (const char label : some) shape = shape + Shape{value.extent(axis_of(label))};
    return shape;
  }

  /// Takes the diagonal where a label repeats, and sums over those that are not `needed`.
  void keep(std::string_view needed) {
    for (int axis = value.rank() - 1; axis >= 0; --axis) {
      const int first = axis_of(labels[axis]);
      if (first == axis && has_label(needed, labels[axis])) continue;
      if (first != axis) {
        Operation::equate(value.extent(first), value.extent(axis));
        value = select(
            equal(positions_along(value.shape(), first), positions_along(value.shape(), axis)),
            value, 0);
      }
      value = sum(value, axis);
      labels.erase(axis, 1);
    }
  }

  Tensor ordered(std::string_view order) const {
    Dims axes;
    for (const char label : order) axes.push_back(axis_of(label));
    return order == labels ? value : transpose(value, axes);
  }
};

Labelled contracted(const Labelled& a, const Labelled& b, const std::string& result) {
  const std::string shared = filtered(a.labels, b.labels, true);
  const std::string batch = filtered(shared, result, true);
  const std::string summed = filtered(shared, result, false);
  const std::string rows = filtered(a.labels, shared, false);
  const std::string columns = filtered(b.labels, shared, false);
  Operation::equate(a.shape_of(summed), b.shape_of(summed));
  Operation::align(a.shape_of(batch), b.shape_of(batch));
  const Shape outer = broadcast_shapes(a.shape_of(batch), b.shape_of(batch));
  const auto matrices = [&](const Labelled& x, const std::string& first,
                            const std::string& second) {
    return reshape(broadcast(x.ordered(batch + first + second), outer + x.shape_of(first + second)),
                   (batch.empty() ? Shape() : Shape{outer.count()}) +
                       Shape{x.shape_of(first).count(), x.shape_of(second).count()});
  };
  const Tensor product =
      matrix_product(matrices(a, rows, summed), matrices(b, summed, columns), {});
  return {reshape(product, outer + a.shape_of(rows) + b.shape_of(columns)), batch + rows + columns};
}

Tensor map_einsum(Operation& op) {
  const auto& equation = op.node.get<std::string>("equation");
  const std::size_t arrow = equation.find("->");
  const std::vector<std::string_view> terms =
      split(std::string_view(equation).substr(0, arrow), ',');
  if (arrow == std::string::npos || terms.size() != op.size() || terms.size() > 2) {
    throw Error("{:?} is not an equation for its one or two inputs", equation);
  }
  check_one_dtype(op.inputs());
  std::vector<Labelled> factors;
  int ellipsis_axes = 0;
  for (const std::string_view term : terms) {
    const Tensor& x = op[factors.size()];
    const int unlabelled = x.rank() - static_cast<int>(spelt_out(term, 0).size());
    ellipsis_axes = std::max(ellipsis_axes, unlabelled);
    if (std::ssize(factors.emplace_back(x, spelt_out(term, unlabelled)).labels) != x.rank()) {
      throw Error("{:?} does not label the axes of {}", term, x.shape());
    }
  }
  const std::string result = spelt_out(equation.substr(arrow + 2), ellipsis_axes);
  if (factors.size() == 1) {
    factors[0].keep(result);
    return factors[0].ordered(result);
  }
  factors[0].keep(result + factors[1].labels);
  factors[1].keep(result + factors[0].labels);
  return contracted(factors[0], factors[1], result).ordered(result);
}

}  // namespace

void add_products(Operations& operations) {
  operations.add("MatMul|BatchMatMul|BatchMatMulV2|BatchMatMulV3", map_matmul)
      .add("Einsum", map_einsum);
}

}  // namespace deepwell::tensorflow
