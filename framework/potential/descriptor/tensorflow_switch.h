#pragma once

namespace deepwell {

/// Where a switch of DeePMD-kit's TensorFlow back end really ends: it takes the width in float32.
inline double tensorflow_switch_end(double start, double end) {
  const auto rounded_start = static_cast<float>(start);
  return double{rounded_start} + double{static_cast<float>(end) - rounded_start};
}

}  // namespace deepwell
