#include "deepwell/potential/fitting/fitting.h"

#include <utility>

#include "deepwell/potential/fitting/energy.h"
#include "deepwell/potential/fitting/gated.h"
#include "deepwell/potential/fitting/invariant.h"
#include "deepwell/potential/fitting/tensor.h"

namespace deepwell {
namespace {

Mlp make_network(const FittingSettings& settings, const MlpShape& shape) {
  Initializer initializer(settings.weights, /*stream=*/1);
  Mlp network(settings.network, shape, initializer);
  const Integers& widths = settings.network.neuron;
  for (std::size_t layer = 0; settings.tensorflow_residuals && layer < widths.size(); ++layer) {
    const std::int64_t inputs = layer == 0 ? shape.inputs : widths[layer - 1];
    if (layer > 0 && inputs == widths[layer]) continue;
    network.layers()[layer] =
        Dense({inputs, widths[layer], shape.family},
              find_activation(settings.network.activation_function), initializer);
  }
  const auto* by_layer = std::get_if<std::vector<bool>>(&settings.trainable);
  for (std::size_t layer = 0; layer < network.layers().size(); ++layer) {
    set_trainable(network.layers()[layer],
                  by_layer != nullptr ? by_layer->at(layer) : std::get<bool>(settings.trainable));
  }
  return network;
}

}  // namespace

Registry<FittingSettings>& FittingSettings::registry() {
  static auto registry = Registry<FittingSettings>()
                             .add<EnergyFittingSettings>("ener")
                             .add<GatedFittingSettings>("dpa4_ener|sezm_ener")
                             .add<DipoleFittingSettings>("dipole")
                             .add<PolarFittingSettings>("polar")
                             .add<DosFittingSettings>("dos")
                             .add<PropertyFittingSettings>("property");
  return registry;
}

void FittingSettings::declare(Options& options) {
  network.declare(options);
  options("tensorflow_residuals", tensorflow_residuals,
          "Whether a layer is residual only between hidden layers of equal width. Reading a .pb "
          "file sets it where that matters.");
  declare_inputs(options);
}

void FittingSettings::declare_inputs(Options& options) {
  weights.declare(options);
  options("trainable", trainable,
          "For the whole network, or for each layer, the output's included.");
  const auto* by_layer = std::get_if<std::vector<bool>>(&trainable);
  options.check(by_layer == nullptr || by_layer->size() == network.neuron.size() + 1, "trainable",
                "needs one entry more than neuron");
  const auto count = [&](std::string_view key, std::int64_t& value, std::string_view help) {
    options(key, value, help);
    options.check(value >= 0 && value <= kMaxWidth, key,
                  fmt::format("must be between 0 and {}", kMaxWidth));
  };
  count("numb_fparam", numb_fparam, "How many extra inputs each frame has, in `fparam`.");
  count("numb_aparam", numb_aparam, "How many extra inputs each atom has, in `aparam`.");
  count("dim_case_embd", dim_case_embd,
        "The length of the code that tells the heads of a multi-task model apart.");
  options("default_fparam", default_fparam, "The `fparam` of frames that have none.");
  options.check(!default_fparam || std::ssize(*default_fparam) == numb_fparam, "default_fparam",
                "needs numb_fparam entries");
  options("rcond", rcond,
          "In the fit of the per-element offsets, singular values below this share of the largest "
          "count as zero.");
  options.refuse("use_aparam_as_mask", "false");
  options.refuse("layer_name");
}

std::vector<ModelInput> FittingSettings::inputs() const {
  std::vector<ModelInput> inputs;
  if (numb_fparam > 0) inputs.push_back({{"fparam", numb_fparam, false}, default_fparam});
  if (numb_aparam > 0) inputs.push_back({{"aparam", numb_aparam, true}});
  return inputs;
}

ExtraInput::ExtraInput(ModelInput source)
    : source_(std::move(source)),
      mean_(Parameter::buffer(Array(DType::float64, {source_.field.width}))),
      scale_(
          Parameter::buffer(Array({source_.field.width}, std::vector(source_.field.width, 1.0)))) {}

Tensor ExtraInput::operator()(const Batch& batch) const {
  const Tensor standardised = (source_(batch) - mean_.value()) * scale_.value();
  return source_.field.per_atom ? standardised : gather(standardised, batch.atom_frame);
}

void ExtraInput::calibrate(const Batch& batch, Survey survey, double least_deviation) {
  const Tensor values = source_(batch);
  const std::vector<Array> totals =
      survey({extent_value(values.extent(0)), sum(values, 0), sum(square(values), 0)});
  const double count = totals[0].item();
  for (std::int64_t index = 0; index < source_.field.width; ++index) {
    const double total = totals[1].as<double>()[index];
    const double squares = totals[2].as<double>()[index];
    mean_.array().as<double>()[index] = total / count;
    scale_.array().as<double>()[index] =
        1 / deviation_from_sums(count, total, squares, least_deviation);
  }
}

void ExtraInput::visit(Visitor& visitor) {
  visitor("mean", mean_);
  visitor("scale", scale_);
}

FittingInputs::FittingInputs(const FittingSettings& settings, std::int64_t descriptor_width)
    : dtype_(settings.weights.dtype()),
      width_(descriptor_width + settings.numb_fparam + settings.numb_aparam +
             settings.dim_case_embd) {
  for (const ModelInput& source : settings.inputs()) extras_.emplace_back(source);
  if (settings.dim_case_embd > 0) {
    case_code_ = Parameter::buffer(Array(DType::float64, {settings.dim_case_embd}));
  }
}

Tensor FittingInputs::operator()(const Batch& batch, const Tensor& descriptor) const {
  Tensors parts{cast(descriptor, dtype_)};
  for (const ExtraInput& extra : extras_) parts.push_back(cast(extra(batch), dtype_));
  if (case_code_) {
    const Tensor code = cast(case_code_->value(), dtype_);
    parts.push_back(broadcast(code, Shape{batch.atoms} + code.shape()));
  }
  return concatenate(parts, 1);
}

void FittingInputs::calibrate(const Batch& batch, Survey survey, double least_deviation) {
  for (ExtraInput& extra : extras_) extra.calibrate(batch, survey, least_deviation);
}

void FittingInputs::visit(Visitor& visitor) {
  for (ExtraInput& extra : extras_) visitor(extra.name(), extra);
  visitor("case_code", case_code_);
}

NetworkFitting::NetworkFitting(const FittingSettings& settings, const FittingContext& context,
                               std::int64_t outputs)
    : inputs_(settings, context.width),
      network_(make_network(settings, {.inputs = inputs_.width(),
                                       .outputs = outputs,
                                       .family = context.mixes_types ? 1 : context.type_count})),
      type_bias_(Parameter::buffer(Array(DType::float64, {context.type_count, outputs}))) {}

Tensor NetworkFitting::network(const Batch& batch, const Tensor& descriptor) const {
  return cast(network_(inputs_(batch, descriptor), batch.atom_type), DType::float64);
}

void NetworkFitting::visit(Visitor& visitor) {
  network_.visit(visitor);
  inputs_.visit(visitor);
  visitor("type_bias", type_bias_);
}

}  // namespace deepwell
