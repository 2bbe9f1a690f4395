#include "deepwell/tensorflow/potentials/tables.h"

#include <algorithm>
#include <cmath>

#include "deepwell/potential/descriptor/curve_family.h"
#include "deepwell/runtime/program.h"

namespace deepwell::tensorflow {
namespace {

/// The pieces are counted in the table's own precision, since a quotient may fall just short of a
/// whole number.
template <class Real>
std::vector<double> grid_of(const Array& layout, bool is_symmetric, std::int64_t pieces) {
  const Array numbers = layout.converted(dtype_of<Real>());
  const std::span<Real> given = numbers.as<Real>();
  const Real fine_low = given[0];
  const Real fine_high = given[1];
  const Real high = given[2];
  const Real fine_step = given[3];
  const Real coarse_step = given[4];
  const Real low = is_symmetric ? -high : fine_low;
  const Real first = std::trunc((fine_low - low) / coarse_step);
  const Real second = first + std::trunc((fine_high - fine_low) / fine_step);
  const Real last = second + std::trunc((std::nextafter(high, low) - fine_high) / coarse_step);
  if (!(fine_step > 0 && coarse_step > 0 && fine_low < fine_high && std::isfinite(last))) {
    throw Error("its bounds and steps are not valid");
  }
  return {low,   fine_low,  fine_high,
          high,  fine_step, coarse_step,
          first, second,    std::min<double>(last, static_cast<double>(pieces - 1))};
}

/// The table's values at each element of x: x's shape, and then the width.
Tensor looked_up(Operation& op, const Tensor& x) {
  const std::optional<Array> table = op.known(op[0]);
  const std::optional<Array> layout = op.known(op[1]);
  if (!table || !layout) throw Error("its table is not a constant");
  const StoredTable stored(op.node, *table, *layout);
  const QuinticTables tables(1, stored.pieces(), stored.width(), table->dtype());
  tables.grid().view(stored.grid.dims()).assign(stored.grid);
  tables.coefficients().view(stored.coefficients.dims()).assign(stored.coefficients);
  return reshape(tables(reshape(x, {x.shape().count(), 1})), x.shape() + Shape{stored.width()});
}

}  // namespace

StoredTable::StoredTable(const NodeDef& node, const Array& table, const Array& layout) {
  constexpr std::int64_t kPowers = QuinticTables::kCoefficients;
  const Dims& dims = table.dims();
  if (dims.rank() != 2 || table.size() == 0 || dims[1] % kPowers != 0 || layout.size() < 5) {
    throw Error("'{}' has no table of quintic pieces", node.name);
  }
  const bool is_symmetric = node.op == "TabulateFusionSeT";
  grid = Array({QuinticTables::columns}, within(node.name, [&] {
                 return (layout.dtype() == DType::float32
                             ? grid_of<float>
                             : grid_of<double>)(layout, is_symmetric, dims[0]);
               }));
  coefficients = evaluate_on_cpu(
      transpose(variable(table.view({dims[0], dims[1] / kPowers, kPowers})), {0, 2, 1}));
}

void add_table_operations(Operations& operations) {
  operations
      .add("TabulateFusion|TabulateFusionSeA|TabulateFusionSeAtten",
           [](Operation& op) {
             const Tensor& rows = op[3];  // [atom, slot, 4]
             Tensor embedded = looked_up(op, reshape(op[2], rows.shape().part(0, 2)));
             if (op.size() > 4) embedded = embedded * (1 + reshape(op[4], embedded.shape()));
             return matmul(rows, embedded, {.a = true});
           })
      .add("TabulateFusionSeR", [](Operation& op) { return looked_up(op, op[2]); })
      .add("TabulateFusionSeT", [](Operation& op) {
        const Tensor& products = op[3];  // [atom, slot, slot]
        return sum(sum(column(products) * looked_up(op, reshape(op[2], products.shape())), 1), 1);
      });
}

}  // namespace deepwell::tensorflow
