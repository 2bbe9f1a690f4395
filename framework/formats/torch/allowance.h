#pragma once

#include "deepwell/base/allowance.h"
#include "deepwell/base/error.h"
#include "deepwell/graph/shape.h"

namespace deepwell::torch {

/// What one entry of a list or dict is taken to cost.
constexpr std::uint64_t kBytesPerValue = 64;

/// Pays for an array as nested lists.
inline void spend_on_lists(Allowance& allowance, const Dims& dims) {
  Dims outer;
  for (const std::int64_t length : dims) {
    outer.push_back(length);
    allowance.spend(outer.count(), kBytesPerValue);
  }
}

}  // namespace deepwell::torch
