#include "deepwell/nn/mlp.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "deepwell/base/error.h"
#include "deepwell/graph/ops.h"

namespace deepwell {
namespace {

constexpr std::int64_t kMaxWidth = 1 << 16;
constexpr std::size_t kMaxLayers = 256;

Parameter normal(const Dims& dims, DType dtype, double mean, double deviation, Rng& rng) {
  const Array values(DType::float64, dims);
  for (double& value : values.as<double>()) value = mean + deviation * rng.normal();
  return Parameter(values.converted(dtype));
}

}  // namespace

// Weights have variance 1 / inputs, so that a layer keeps the scale of what it is given.
// DeePMD-kit's 1 / (inputs + outputs) makes an embedding of one scalar start almost linear, and
// learn far slower.
Dense::Dense(const Layout& layout, Activation activation, DType dtype, Rng& rng)
    : layout_(layout),
      activation_(std::move(activation)),
      weight_(normal({layout.family, layout.inputs, layout.outputs}, dtype, 0,
                     1 / std::sqrt(layout.inputs), rng)),
      bias_(normal({layout.family, layout.outputs}, dtype, 0, 1, rng)) {
  if (layout.timestep) timestep_ = normal({layout.family, layout.outputs}, dtype, 0.1, 0.001, rng);
}

Tensor Dense::operator()(const Tensor& x, const Tensor& member) const {
  if (!member.defined() && layout_.family != 1) {
    throw Error("a family of {} layers needs the member for each row", layout_.family);
  }
  const DType dtype = x.weak() ? weight_.value().dtype() : x.dtype();
  const Tensor index = member.defined() ? member : zeros({x.extent(0)}, DType::int32);
  const auto per_row = [&](const Parameter& parameter) {
    const Tensor values = cast(parameter.value(), dtype);
    return layout_.family == 1 ? values : gather(values, index);
  };

  Tensor y = segment_matmul(x, cast(weight_.value(), dtype), index) + per_row(bias_);
  if (activation_) y = activation_(y);
  if (timestep_) y = y * per_row(*timestep_);
  if (layout_.residual) y = y + (layout_.outputs == layout_.inputs ? x : concatenate({x, x}, 1));
  return y;
}

void Dense::visit(Visitor& visitor) {
  visitor("weight", weight_);
  visitor("bias", bias_);
  visitor("timestep", timestep_);
}

void MlpSettings::declare(Options& options) {
  options("neuron|n_neuron", neuron,
          "The widths of the hidden layers. One that keeps or doubles the width is residual.");
  options.check(
      neuron.size() <= kMaxLayers &&
          std::ranges::all_of(neuron, [](auto width) { return width > 0 && width <= kMaxWidth; }),
      "neuron", fmt::format("takes up to {} widths from 1 to {}", kMaxLayers, kMaxWidth));
  options("resnet_dt", resnet_dt, "Whether residual layers have a learned timestep.");
  options("activation_function", activation_function,
          "tanh, relu, relu6, softplus, sigmoid, silu, silut, silut:THRESHOLD, gelu, gelu_tf, "
          "linear or none.");
  options.check(find_activation(activation_function) != nullptr, "activation_function",
                fmt::format("'{}' is not a known function", activation_function));
  options("precision", precision,
          "default (float64), float64, float32, float16 or bfloat16. The last two keep their "
          "weights in float32.");
  options.check_one_of("precision", precision,
                       {"default", "float64", "float32", "float16", "bfloat16"});
  options("seed", seed, "For the initial weights. Without one, every run starts elsewhere.");
}

DType MlpSettings::dtype() const {
  for (const DType dtype : {DType::float32, DType::float16, DType::bfloat16}) {
    if (precision == format_as(dtype)) return dtype;
  }
  return DType::float64;
}

Mlp::Mlp(const MlpSettings& settings, const MlpShape& shape) {
  Options::validate([&](Options& options) { MlpSettings(settings).declare(options); });
  Rng rng = Rng(settings.seed ? *settings.seed : fresh_seed()).fork(shape.stream);
  // An update is usually too small to change a 16-bit number.
  const DType stored = std::max(settings.dtype(), DType::float32);
  std::int64_t inputs = shape.inputs;
  for (const std::int64_t width : settings.neuron) {
    const bool residual = width == inputs || width == 2 * inputs;
    layers_.emplace_back(
        Dense::Layout{inputs, width, shape.family, residual, residual && settings.resnet_dt},
        find_activation(settings.activation_function), stored, rng);
    inputs = width;
  }
  if (shape.outputs) {
    layers_.emplace_back(Dense::Layout{inputs, *shape.outputs, shape.family}, nullptr, stored, rng);
  }
}

Tensor Mlp::operator()(const Tensor& x, const Tensor& member) const {
  Tensor y = x;
  for (const Dense& layer : layers_) y = layer(y, member);
  return y;
}

}  // namespace deepwell
