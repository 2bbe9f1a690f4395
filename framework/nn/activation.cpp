#include "deepwell/nn/activation.h"

#include <cmath>
#include <numbers>

#include "deepwell/base/error.h"
#include "deepwell/base/text.h"
#include "deepwell/graph/elementwise.h"
#include "deepwell/graph/scalar_function.h"

namespace deepwell {
namespace {

Tensor relu(const Tensor& x) { return x * cast(x > 0, x.type().scalar); }

/// silu below the threshold. Above it, a tanh that continues its value and slope, and levels off.
Activation silut(double threshold) {
  const double gate = 1 / (1 + std::exp(-threshold));
  const double value = threshold * gate;
  const double slope = gate + value * (1 - gate);
  return [=](const Tensor& rows) {
    return map_elements(rows, [&](const Tensor& x) {
      const Tensor below = x < threshold;
      const Tensor angle = select(below, 0.5 * x, slope * (x - threshold));
      const Tensor level = tanh(angle);  // One serves both branches.
      return select(below, angle + angle * level, level + value);
    });
  };
}

constexpr double kGeluCubic = 0.044715;

Tensor gelu_with(const Tensor& rows, double cubic) {
  return map_elements(rows, [&](const Tensor& x) {
    return 0.5 * x * (1 + tanh(std::sqrt(2 / std::numbers::pi) * (x + cubic * x * square(x))));
  });
}

}  // namespace

Tensor smooth_step_down(const Tensor& rows, double start, double end) {
  return map_elements(rows, [&](const Tensor& x) {
    const Tensor u = clamp((x - start) * (1 / (end - start)), 0, 1);
    return 1 + u * square(u) * (u * (15 - 6 * u) - 10);
  });
}

// By tanh, these cannot overflow.
Tensor sigmoid(const Tensor& rows) {
  return map_elements(rows, [](const Tensor& x) { return 0.5 + 0.5 * tanh(0.5 * x); });
}

Tensor silu(const Tensor& rows) {
  return map_elements(rows, [](const Tensor& x) {
    const Tensor half = 0.5 * x;
    return half + half * tanh(half);
  });
}

Tensor softplus(const Tensor& rows) {
  return map_elements(rows, [](const Tensor& x) {
    // Both forms are exact. Each is used on the side where its exponential cannot overflow.
    const Tensor negative = x < 0;
    return select(negative, 0, x) + log(1 + exp(select(negative, x, -x)));
  });
}

Tensor gelu(const Tensor& rows) { return gelu_with(rows, kGeluCubic); }

Activation find_activation(std::string_view name) {
  const std::string lower = lowercase(name);
  if (lower == "tanh") return [](const Tensor& x) { return tanh(x); };
  if (lower == "relu") return relu;
  if (lower == "relu6") return [](const Tensor& x) { return minimum(relu(x), 6); };
  if (lower == "softplus") return softplus;
  if (lower == "sigmoid") return sigmoid;
  if (lower == "silu") return silu;
  if (lower == "gelu" || lower == "gelu_tf") return gelu;
  if (lower == "gelu_tf32")
    return [](const Tensor& x) { return gelu_with(x, static_cast<float>(kGeluCubic)); };
  if (lower == "linear" || lower == "none") return [](const Tensor& x) { return x; };

  const std::vector<std::string_view> words = split(lower, ':');
  if (words.size() > 2 || (words[0] != "silut" && words[0] != "custom_silu")) return {};
  const std::optional<double> threshold = words.size() == 1 ? 3.0 : to_number<double>(words[1]);
  return threshold && std::isfinite(*threshold) ? silut(*threshold) : Activation();
}

void declare_activation(Options& options, std::string& name) {
  options("activation_function", name,
          "tanh, relu, relu6, softplus, sigmoid, silu, silut, silut:THRESHOLD, gelu, gelu_tf, "
          "gelu_tf32, linear or none.");
  options.check(find_activation(name) != nullptr, "activation_function",
                fmt::format("'{}' is not a known function", name));
}

}  // namespace deepwell
