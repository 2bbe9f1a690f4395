#include "deepwell/nn/initializer.h"

#include <fmt/format.h>

#include <algorithm>

#include "deepwell/base/error.h"

namespace deepwell {
namespace {

Parameter generated(const Dims& dims, DType dtype, FunctionRef<double()> next) {
  double count = 1;
  for (const std::int64_t extent : dims) count *= static_cast<double>(extent);
  check_weight_count(count);
  const Array values(DType::float64, dims);
  std::ranges::generate(values.as<double>(), next);
  return Parameter(values.converted(dtype));
}

}  // namespace

void WeightSettings::declare(Options& options) {
  options("precision", precision,
          "default (float64), float64, float32, float16 or bfloat16. The last two keep their "
          "weights in float32.");
  options.check_one_of("precision", precision,
                       {"default", "float64", "float32", "float16", "bfloat16"});
  options("seed", seed, "For the initial weights. Without one, every run starts elsewhere.");
}

DType WeightSettings::dtype() const {
  for (const DType dtype : {DType::float32, DType::float16, DType::bfloat16}) {
    if (precision == format_as(dtype)) return dtype;
  }
  return DType::float64;
}

// An update is usually too small to change a 16-bit number, so weights have at least 32.
Initializer::Initializer(const WeightSettings& settings, std::uint64_t stream)
    : dtype_(std::max(settings.dtype(), DType::float32)),
      rng_(Rng(settings.seed ? *settings.seed : fresh_seed()).fork(stream)) {
  Options::validate([&](Options& options) { WeightSettings(settings).declare(options); });
}

Parameter Initializer::normal(const Dims& dims, double mean, double deviation) {
  return generated(dims, dtype_, [&] { return mean + deviation * rng_.normal(); });
}

Parameter Initializer::uniform(const Dims& dims, double low, double high) {
  return generated(dims, dtype_, [&] { return rng_.uniform(low, high); });
}

Parameter Initializer::filled(const Dims& dims, double value) const {
  return generated(dims, dtype_, [&] { return value; });
}

void check_weight_count(double count) {
  constexpr double kMaxWeights = 1e9;
  if (count <= kMaxWeights) return;
  throw Error("a network would have {:.0f} weights, over all types; the limit is {:.0f}", count,
              kMaxWeights);
}

void declare_width(Options& options, std::string_view key, std::int64_t& width,
                   std::string_view help) {
  options(key, width, help);
  options.check(width > 0 && width <= kMaxWidth, key,
                fmt::format("must be between 1 and {}", kMaxWidth));
}

void declare_depth(Options& options, std::string_view key, std::int64_t& layers,
                   std::string_view help) {
  options(key, layers, help);
  options.check(layers >= 0 && layers <= kMaxLayers, key,
                fmt::format("must be between 0 and {}", kMaxLayers));
}

}  // namespace deepwell
