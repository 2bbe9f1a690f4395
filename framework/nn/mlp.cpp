#include "deepwell/nn/mlp.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "deepwell/base/error.h"
#include "deepwell/graph/ops.h"

namespace deepwell {

// DeePMD-kit's variance of 1 / (inputs + outputs) makes an embedding of one scalar start almost
// linear, and learn far slower.
Dense::Dense(const Layout& layout, Activation activation, Initializer& initializer)
    : layout_(layout),
      activation_(std::move(activation)),
      weight_(initializer.normal(
          {layout.family, layout.inputs, layout.outputs}, 0,
          layout.variance ? std::sqrt(*layout.variance) : 1 / std::sqrt(layout.inputs))) {
  if (layout.bias) bias_ = initializer.normal({layout.family, layout.outputs}, 0, 1);
  if (layout.timestep) timestep_ = initializer.normal({layout.family, layout.outputs}, 0.1, 0.001);
}

Tensor Dense::operator()(const Tensor& x, const Tensor& member) const {
  if (!member.defined() && layout_.family != 1) {
    throw Error("a family of {} layers needs the member for each row", layout_.family);
  }
  const DType dtype = x.weak() ? weight_.value().dtype() : x.dtype();
  const Tensor index = layout_.family == 1 ? zeros({x.extent(0)}, DType::int32) : member;
  const auto per_row = [&](const Parameter& parameter) {
    const Tensor values = cast(parameter.value(), dtype);
    return layout_.family == 1 ? values : gather(values, index);
  };

  Tensor y = segment_matmul(x, cast(weight_.value(), dtype), index);
  if (bias_) y = y + per_row(*bias_);
  if (activation_) y = activation_(y);
  if (timestep_) y = y * per_row(*timestep_);
  if (layout_.residual) y = y + (layout_.outputs == layout_.inputs ? x : concatenate({x, x}, 1));
  return y;
}

Tensor Dense::outputs(const Tensor& x, std::int64_t begin, std::int64_t end) const {
  if (layout_.family != 1 || activation_ || timestep_ || layout_.residual) {
    throw Error("only a lone, linear layer can compute some of its outputs");
  }
  const auto columns = [&](const Parameter& parameter) {
    return slice(cast(parameter.value(), x.dtype()), -1, begin, end);
  };
  const Tensor y = segment_matmul(x, columns(weight_), zeros({x.extent(0)}, DType::int32));
  return bias_ ? y + columns(*bias_) : y;
}

void Dense::visit(Visitor& visitor) {
  visitor("weight", weight_);
  visitor("bias", bias_);
  visitor("timestep", timestep_);
}

Dense linear_layer(std::int64_t inputs, std::int64_t outputs, Initializer& initializer, Bias bias) {
  return {{.inputs = inputs,
           .outputs = outputs,
           .bias = bias == Bias::with,
           .variance = 1 / static_cast<double>(inputs + outputs)},
          nullptr,
          initializer};
}

void declare_widths(Options& options, std::string_view key, Integers& widths,
                    std::string_view help) {
  options(key, widths, help);
  options.check(
      std::ssize(widths) <= kMaxLayers &&
          std::ranges::all_of(widths, [](auto width) { return width > 0 && width <= kMaxWidth; }),
      key, fmt::format("takes up to {} widths from 1 to {}", kMaxLayers, kMaxWidth));
}

void MlpSettings::declare(Options& options) {
  declare_widths(
      options, "neuron|n_neuron", neuron,
      "The widths of the hidden layers. One that keeps or doubles the width is residual.");
  options("resnet_dt", resnet_dt, "Whether residual layers have a learned timestep.");
  declare_activation(options, activation_function);
}

Mlp::Mlp(const MlpSettings& settings, const MlpShape& shape, Initializer& initializer) {
  Options::validate([&](Options& options) { MlpSettings(settings).declare(options); });
  double weights = 0;
  for (auto inputs = shape.inputs; const std::int64_t width : settings.neuron)
    weights += static_cast<double>(std::exchange(inputs, width)) * static_cast<double>(width);
  check_weight_count(weights * static_cast<double>(shape.family));
  Dense::Layout layout{
      .inputs = shape.inputs, .family = shape.family, .bias = shape.bias == Bias::with};
  for (const std::int64_t width : settings.neuron) {
    layout.outputs = width;
    layout.residual = Dense::can_be_residual(layout.inputs, width);
    layout.timestep = layout.residual && settings.resnet_dt;
    layers_.emplace_back(layout, find_activation(settings.activation_function), initializer);
    layout.inputs = width;
  }
  if (shape.outputs) {
    layout.outputs = *shape.outputs;
    layout.residual = layout.timestep = false;
    layers_.emplace_back(layout, nullptr, initializer);
  }
}

Tensor Mlp::operator()(const Tensor& x, const Tensor& member) const {
  Tensor y = x;
  for (const Dense& layer : layers_) y = layer(y, member);
  return y;
}

}  // namespace deepwell
