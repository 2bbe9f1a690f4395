#pragma once

#include "deepwell/potential/atomic/pair_table.h"

namespace deepwell {

struct StandardSettings;

/// A pair table, usually ZBL's repulsion, that takes over from the network for atoms that come
/// very close to another.
struct ShortRangeSettings {
  /// The only value that DeePMD-kit's PyTorch back end trains with.
  static constexpr double kDefaultAlpha = 0.1;

  TableSource table;
  double smin_alpha = kDefaultAlpha;
  std::optional<double> sw_rmin, sw_rmax;
  bool as_tensorflow = false;

  bool is_used() const { return table.file.has_value(); }
  void declare(Options& options);
};

/// The network of `settings`, blended with their table.
std::unique_ptr<AtomicModel> build_with_short_range(const StandardSettings& settings,
                                                    const Types& types);

}  // namespace deepwell
