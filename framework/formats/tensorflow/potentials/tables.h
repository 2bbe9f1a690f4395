#pragma once

#include "deepwell/tensorflow/operations.h"

namespace deepwell::tensorflow {

/// One member of QuinticTables, from the first two inputs of one of DeePMD-kit's TabulateFusion
/// operations.
struct StoredTable {
  StoredTable(const NodeDef& node, const Array& table, const Array& layout);

  std::int64_t pieces() const { return coefficients.dims()[0]; }
  std::int64_t width() const { return coefficients.dims()[2]; }

  Array grid;          // [QuinticTables::Column]
  Array coefficients;  // [piece, power, width]
};

void add_table_operations(Operations& operations);

}  // namespace deepwell::tensorflow
