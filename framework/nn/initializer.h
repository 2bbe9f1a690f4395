#pragma once

#include <optional>

#include "deepwell/base/options.h"
#include "deepwell/base/random.h"
#include "deepwell/nn/module.h"

namespace deepwell {

/// The options that every part with weights has.
struct WeightSettings {
  std::string precision = "default";
  std::optional<std::int64_t> seed;

  void declare(Options& options);
  /// What the part computes in.
  DType dtype() const;
};

/// Makes the parameters of a new module.
class Initializer {
 public:
  /// `stream` sets parts apart that are given the same seed.
  explicit Initializer(const WeightSettings& settings, std::uint64_t stream = 0);

  Parameter normal(const Dims& dims, double mean, double deviation);
  Parameter uniform(const Dims& dims, double low, double high);
  Parameter filled(const Dims& dims, double value) const;
  DType dtype() const { return dtype_; }

 private:
  DType dtype_;
  Rng rng_;
};

constexpr std::int64_t kMaxWidth = 1 << 16;
constexpr std::int64_t kMaxLayers = 256;

/// Throws if one parameter, or one family of networks, may not have that many weights. Widths that
/// each pass can multiply to more than any memory holds, or any integer.
void check_weight_count(double count);

/// Declares an integer from 1 to kMaxWidth.
void declare_width(Options& options, std::string_view key, std::int64_t& width,
                   std::string_view help);
/// Declares an integer from 0 to kMaxLayers.
void declare_depth(Options& options, std::string_view key, std::int64_t& layers,
                   std::string_view help);

}  // namespace deepwell
