#pragma once

#include "deepwell/train/adam.h"

namespace deepwell {

struct SoapSettings {
  std::int64_t precondition_frequency = 20;
  std::int64_t precondition_rank = 256;

  bool operator==(const SoapSettings&) const = default;
  /// Whether the bases are renewed after that step, counted from 1. At first they change quickly.
  bool renews_after(std::int64_t step) const;
};

/// Adds the updates of SOAP (Vyas and others, 2024): AdamW for each matrix, in the bases of its
/// gradients' singular vectors. A side longer than `precondition_rank` keeps only that many leading
/// ones, and the gradient outside them is dropped. Vectors follow `adam`, without decay.
///
/// The bases follow from power iteration, so no covariance of a long side is ever formed: each step
/// adds its gradient's image of the basis to a sum, and a renewal makes that sum orthonormal.
void add_soap(OptimizerStep& step, const Trained& parameter, const SoapSettings& settings,
              const Adam& adam, double decay);

/// How many of a parameter's elements SOAP has to move together: a matrix's, or 1.
std::int64_t soap_grain(const std::string& path, const Dims& dims);

}  // namespace deepwell
