#include "deepwell/potential/fitting/tensor.h"

namespace deepwell {
namespace {

std::int64_t channels_for(const FittingSettings& settings, const FittingContext& context) {
  if (context.channels == 0) {
    throw Error("a {} head needs a descriptor that gives vectors, such as se_e2_a or dpa1",
                settings.output().kind);
  }
  return context.channels;
}

class DipoleFitting final : public NetworkFitting {
 public:
  DipoleFitting(const DipoleFittingSettings& settings, const FittingContext& context)
      : NetworkFitting(settings, context, channels_for(settings, context)) {}

  Tensor operator()(const Batch& batch, const Description& description) const override {
    const Tensor weights = network(batch, description.scalars) + type_bias(batch);
    const Tensor vectors = cast(description.vectors, DType::float64);
    return reshape(matmul(vectors, column(weights)), {batch.atoms, 3});
  }
};

/// The symmetric part of V M Vᵀ, for the vectors V and a matrix M from the network.
class PolarFitting final : public NetworkFitting {
 public:
  PolarFitting(const PolarFittingSettings& settings, const FittingContext& context)
      : NetworkFitting(
            settings, context,
            channels_for(settings, context) * (settings.fit_diag ? 1 : context.channels)),
        is_diagonal_(settings.fit_diag),
        scales_(settings.scales(context.type_count)) {}

  Tensor operator()(const Batch& batch, const Description& description) const override {
    const Tensor weights = network(batch, description.scalars) + type_bias(batch);
    const Tensor vectors = cast(description.vectors, DType::float64);  // [atom, 3, channel]
    const Extent& channels = vectors.extent(2);
    const Tensor weighted =
        is_diagonal_ ? vectors * reshape(weights, {batch.atoms, 1, channels})
                     : matmul(vectors, reshape(weights, {batch.atoms, channels, channels}));
    const Tensor product = matmul(weighted, vectors, {.b = true});
    return reshape(product + transpose(product, {0, 2, 1}), {batch.atoms, 9}) *
           gather(constant(scales_) / 2, batch.atom_type);
  }

 private:
  bool is_diagonal_;
  Array scales_;  // [type, 1]
};

}  // namespace

void TensorFittingSettings::declare(Options& options) {
  FittingSettings::declare(options);
  options("sel_type|dipole_type|pol_type", sel_type,
          "If given, all other types are added to model.atom_exclude_types.");
}

std::optional<Integers> TensorFittingSettings::selected_types() const {
  if (!sel_type) return std::nullopt;
  const auto* one = std::get_if<std::int64_t>(&*sel_type);
  return one != nullptr ? Integers{*one} : std::get<Integers>(*sel_type);
}

// No constant vector turns with the atoms.
Tensor DipoleFittingSettings::shifts(const Tensor& offsets) const {
  return full(offsets.type(), 0);
}

std::unique_ptr<Fitting> DipoleFittingSettings::build(const FittingContext& context) const {
  return std::make_unique<DipoleFitting>(*this, context);
}

void PolarFittingSettings::declare(Options& options) {
  TensorFittingSettings::declare(options);
  options(
      "fit_diag", fit_diag,
      "Whether the network weights each of the descriptor's vectors, and not each pair of them.");
  options("scale", scale, "A factor on the output, for all types or for each.");
  options("shift_diag", shift_diag,
          "Whether each type's mean isotropic polarizability, times scale, is added.");
}

Array PolarFittingSettings::scales(std::int64_t type_count) const {
  const auto* by_type = std::get_if<std::vector<double>>(&scale);
  if (by_type == nullptr)
    return {{type_count, 1}, std::vector(type_count, std::get<double>(scale))};
  if (std::ssize(*by_type) != type_count) {
    throw Error("scale has {} entries, but the model has {} types", by_type->size(), type_count);
  }
  return {{type_count, 1}, *by_type};
}

// Only multiples of the identity turn with the atoms.
Tensor PolarFittingSettings::shifts(const Tensor& offsets) const {
  if (!shift_diag) return full(offsets.type(), 0);
  const Tensor identity = constant(Array({9}, std::vector<double>{1, 0, 0, 0, 1, 0, 0, 0, 1}));
  return sum(offsets * identity, 1, Axis::keep) / 3 * constant(scales(offsets.extent(0).value())) *
         identity;
}

std::unique_ptr<Fitting> PolarFittingSettings::build(const FittingContext& context) const {
  if (!fit_diag && context.channels * context.channels > kMaxWidth) {
    throw Error("{} vectors make too many pairs; set fit_diag", context.channels);
  }
  return std::make_unique<PolarFitting>(*this, context);
}

}  // namespace deepwell
