#include "deepwell/potential/atomic/short_range.h"

#include <algorithm>

#include "deepwell/potential/atomic/combination.h"
#include "deepwell/potential/atomic/standard.h"
#include "deepwell/potential/descriptor/tensorflow_switch.h"

namespace deepwell {
namespace {

/// The network and the table, on the same neighbours.
std::vector<ModelSettings> parts_of(const StandardSettings& settings) {
  const ModelSettings network;
  auto& alone = dynamic_cast<StandardSettings&>(*network.atomic) = settings;
  alone.short_range = {};

  const ModelSettings table{.atomic = Choice<AtomicSettings>("pairtab")};
  auto& pairs = dynamic_cast<PairTableSettings&>(*table.atomic);
  const NeighborRule rule = widest_rule(alone.reaches());
  pairs.table = settings.short_range.table;
  pairs.reach.rcut = rule.cutoff;
  pairs.reach.sel = std::min(rule.capacity, kMaxSel);
  return {network, table};
}

class ShortRangeBlend final : public Combination {
 public:
  ShortRangeBlend(const StandardSettings& settings, const Types& types)
      : Combination(parts_of(settings), types),
        least_total_(settings.short_range.as_tensorflow ? 1e-150 : 1e-20),
        softness_(settings.short_range.smin_alpha),
        start_(settings.short_range.sw_rmin.value_or(0)),
        end_(settings.short_range.sw_rmax.value_or(0)) {
    if (settings.short_range.as_tensorflow) end_ = tensorflow_switch_end(start_, end_);
  }

 private:
  Tensors weights(const Neighborhood& neighbors) const override {
    const Edges edges = neighbors.edges();
    const Tensor length = edges.length(edges.vector);
    const Tensor share = exp(-length / softness_);
    const Tensor nearest =
        edges.per_centre(length * share) / maximum(edges.per_centre(share), least_total_);
    const Tensor table_weight = select(nearest > 0, smooth_step_down(nearest, start_, end_), 0);
    return {1 - table_weight, table_weight};
  }

  /// DeePMD-kit's guard against 0 / 0. It also lets the soft minimum fall towards 0 for an atom
  /// whose neighbours are all farther than 46 smin_alpha, which is why that has a lower bound.
  double least_total_;
  double softness_, start_, end_;  // Å
};

}  // namespace

void ShortRangeSettings::declare(Options& options) {
  table.declare(options, "use_srtab");
  options("smin_alpha", smin_alpha,
          "With use_srtab, the softness of the minimum over an atom's distances, Å.");
  options("sw_rmin", sw_rmin, "Below this minimum, Å, the table alone gives an atom's energy.");
  options("sw_rmax", sw_rmax, "Above this minimum, Å, the network alone does.");
  options("srtab_as_tensorflow", as_tensorflow,
          "Whether the network also keeps an atom whose neighbours are all far. Reading a .pb file "
          "sets it.");
  if (!is_used()) return;
  options.check(smin_alpha >= kDefaultAlpha || (as_tensorflow && smin_alpha >= kDefaultAlpha / 4),
                "smin_alpha", fmt::format("below {} is not implemented", kDefaultAlpha));
  options.check(sw_rmin.has_value(), "sw_rmin", "is missing");
  options.check(sw_rmax.has_value(), "sw_rmax", "is missing");
  options.check(sw_rmin < sw_rmax, "sw_rmin", "must be less than sw_rmax");
  options.refuse("srtab_add_bias", "true");
}

std::unique_ptr<AtomicModel> build_with_short_range(const StandardSettings& settings,
                                                    const Types& types) {
  return std::make_unique<ShortRangeBlend>(settings, types);
}

}  // namespace deepwell
