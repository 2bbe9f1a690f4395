#pragma once

#include <algorithm>
#include <functional>
#include <limits>
#include <span>

#include "deepwell/atoms/neighbor_statistics.h"
#include "deepwell/base/options.h"

namespace deepwell {

constexpr std::int64_t kUnlimited = std::numeric_limits<std::int64_t>::max();
constexpr std::int64_t kMaxSel = 1 << 20;

/// Which neighbours of an atom become edges. The steps apply in the order of the members.
struct NeighborRule {
  double cutoff = std::numeric_limits<double>::infinity();  // Å
  /// The nearest this many are kept, of any type.
  std::int64_t capacity = kUnlimited;
  /// [type]: the nearest this many of each type are kept. Empty if types share their slots.
  Integers capacity_by_type;
  /// [centre type, neighbour type]: pairs to drop. Empty means none.
  std::vector<bool> excluded;

  /// Keeps what both rules keep.
  NeighborRule narrowed(const NeighborRule& other) const;
  /// Whether there are slots for so many neighbours. `by_type` is read only if the slots are.
  template <class Count>
  bool holds(std::int64_t total, std::span<const Count> by_type) const {
    return total <= capacity && std::equal(capacity_by_type.begin(), capacity_by_type.end(),
                                           by_type.begin(), std::greater_equal());
  }
  bool excludes(std::int64_t centre_type, std::int64_t type, std::int64_t type_count) const {
    return !excluded.empty() && excluded[centre_type * type_count + type];
  }
  bool operator==(const NeighborRule&) const = default;
};

/// The settings of one neighbour list: how far it reaches, and DeePMD-kit's `sel`.
struct Reach {
  enum class Slots : std::uint8_t {
    by_type,  // Each type has slots of its own.
    shared,   // All types share them.
    nearest,  // The same, and the model is meant to see only the nearest.
    ignored,  // sel is in no formula, and every neighbour is kept.
  };
  struct Keys {
    std::string_view sel = "sel", rcut = "rcut", rcut_smth = "rcut_smth";
    bool required = false;
  };

  Slots slots = Slots::by_type;
  std::variant<std::string, std::int64_t, Integers> sel = "auto";
  double rcut = 6;
  /// Absent if the list has no switch.
  std::optional<double> rcut_smth = 0.5;

  void declare(Options& options, const Keys& keys);
  void declare(Options& options) { declare(options, {}); }

  bool is_automatic() const;
  /// The slots that would just suffice: by type, or one total. The statistics are those at `rcut`.
  Integers needed(const NeighborStatistics& statistics) const;
  /// Turns an automatic sel into numbers.
  void resolve(const NeighborStatistics& statistics);
  /// Whether an atom with more neighbours than slots is a fault to report.
  bool must_hold_all() const { return slots == Slots::by_type || slots == Slots::shared; }

  /// These throw while sel is automatic.
  std::int64_t slot_count() const;
  NeighborRule rule() const;
};

/// Whether none of the others has a larger cutoff or, as far as is known yet, more slots.
bool is_widest(const Reach& reach, std::span<Reach* const> others);

/// The one list that has room for all of them. It has slots by type only if they all do.
NeighborRule widest_rule(std::span<Reach* const> reaches);

}  // namespace deepwell
