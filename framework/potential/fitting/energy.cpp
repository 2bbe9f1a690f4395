#include "deepwell/potential/fitting/energy.h"

#include <algorithm>

#include "deepwell/potential/type_masks.h"

namespace deepwell {
namespace {

class EnergyFitting final : public NetworkFitting {
 public:
  EnergyFitting(const EnergyFittingSettings& settings, const FittingContext& context)
      : NetworkFitting(settings, context, 1), vacuum_is_free_(context.type_count, true) {
    if (std::ssize(settings.atom_ener) > context.type_count) {
      throw Error("atom_ener has {} entries, but the model has {} types", settings.atom_ener.size(),
                  context.type_count);
    }
    for (std::size_t type = 0; type < settings.atom_ener.size(); ++type) {
      vacuum_is_free_[type] = !settings.atom_ener[type];
    }
    // As in DeePMD-kit, a network that all types share is pinned for all of them or for none.
    if (context.mixes_types && std::ranges::count(vacuum_is_free_, false) > 0) {
      vacuum_is_free_.assign(context.type_count, false);
    }
  }

  Tensor operator()(const Batch& batch, const Description& description) const override {
    Tensor energy = network(batch, description.scalars) + type_bias(batch);
    if (std::ranges::count(vacuum_is_free_, false) == 0) return energy;
    const Tensor in_vacuum = network(batch, full(description.scalars.type(), 0));
    return energy - zero_where_listed(in_vacuum, vacuum_is_free_, batch.atom_type);
  }

 private:
  /// [type]: whether the output for a zero descriptor is learned.
  std::vector<bool> vacuum_is_free_;
};

}  // namespace

void EnergyFittingSettings::declare(Options& options) {
  FittingSettings::declare(options);
  options(
      "atom_ener", atom_ener,
      "For each type, null or the energy of a lone atom, eV. The model then gives exactly that, "
      "provided that the descriptor of a lone atom is zero, as se_e2_a's is with set_davg_zero.");
}

std::unique_ptr<Fitting> EnergyFittingSettings::build(const FittingContext& context) const {
  return std::make_unique<EnergyFitting>(*this, context);
}

}  // namespace deepwell
