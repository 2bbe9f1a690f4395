#pragma once

#include "deepwell/nn/initializer.h"
#include "deepwell/potential/descriptor/descriptor.h"

namespace deepwell {

/// The options that all descriptors on an environment matrix have.
struct CommonSettings {
  double env_protection = 0;
  std::vector<Integers> exclude_types;
  bool trainable = true;
  WeightSettings weights;

  void declare(Options& options);
  /// The descriptor, frozen unless it is trainable.
  std::unique_ptr<Descriptor> applied_to(std::unique_ptr<Descriptor> descriptor) const;
};

struct EnvironmentSettings {
  Reach reach;
  bool set_davg_zero = false;
  /// In place of the polynomial.
  bool exponential_switch = false;
  /// The list is its own, whatever the model's other lists, and each type fills its slots without
  /// regard to the others. The cutoffs are rounded to float32. An excluded type has no empty slots.
  bool as_tensorflow = false;

  /// Declares the reach and set_davg_zero.
  void declare(Options& options, const Reach::Keys& keys = {});
};

/// Declares the options that reading a TensorFlow model sets.
void declare_tensorflow(Options& options, EnvironmentSettings& environment,
                        std::optional<std::int64_t>& compressed_pieces);

/// The switch w(r), which falls from 1 to 0 as `length` nears the cutoff.
Tensor cutoff_switch(const Tensor& length, const EnvironmentSettings& settings);

/// The environment matrix: for each edge the row w(r) (1/r, x/r², y/r², z/r²), standardised for the
/// centre's type.
///
/// DeePMD-kit pads every atom's list to `sel` slots, and standardises the empty ones too, so their
/// first entry is not zero. Here they appear as that number, and a count.
class Environment final : public Module {
 public:
  /// Without directions, a row has only its first entry.
  enum class Columns : std::uint8_t { radial, all };

  Environment(const EnvironmentSettings& settings, const CommonSettings& common,
              std::int64_t type_count, Columns columns = Columns::all);

  struct Rows {
    /// The slots that are taken, and of those the ones that are not excluded, which are the edges.
    Neighborhood occupied, kept;
    Edges edges;
    Tensor length, weight, radial;  // [edge, 1]: r, w(r) and the first entry.
    Tensor vector, direction;       // [edge, 3]: from centre to neighbour, and the other entries.
    /// [edge, 1]: the length of `direction`.
    Tensor direction_length;

    /// [edge, 4]
    Tensor matrix() const { return concatenate({radial, direction}, 1); }
  };
  Rows operator()(const Neighborhood& neighbors, EdgeOrder order = EdgeOrder::by_centre) const;

  /// [centre type, 1]: the first entry of an empty slot. The others are 0.
  Tensor vacant_radial() const;
  /// How many slots are empty: [atom, neighbour type], or [atom, 1] if types share them.
  Tensor vacancies(const Rows& rows) const;
  /// How many are excluded, in the same shape.
  Tensor exclusions(const Rows& rows) const;
  bool has_exclusions() const { return !excluded_.empty(); }
  /// [centre type, 1]
  Tensor mean() const { return cast(mean_.value(), dtype_); }
  bool has_mean() const;

  /// The sum of `sel`.
  double slots() const { return static_cast<double>(rule_.capacity); }
  const NeighborRule& rule() const { return rule_; }
  DType dtype() const { return dtype_; }

  void calibrate(const Neighborhood& neighbors, Survey survey);
  /// In place of calibrate().
  void fix_deviation(double deviation);
  void visit(Visitor& visitor) override;

 private:
  Neighborhood occupied_slots(const Neighborhood& neighbors) const;
  /// [atom, neighbour type], or [atom, 1] if types share their slots.
  Tensor counts(const Neighborhood& neighbors, const Rows& rows) const;
  Tensor capacities() const;
  Rows raw_rows(const Neighborhood& neighbors, EdgeOrder order, DType dtype) const;

  EnvironmentSettings settings_;
  double protection_;
  DType dtype_;
  std::int64_t type_count_;
  NeighborRule rule_;
  std::vector<bool> excluded_;  // [type, type]
  // [centre type, 1]. The directions are pooled and have mean 0, since a rotation mixes them.
  Parameter mean_, deviation_;
  std::optional<Parameter> direction_deviation_;
};

}  // namespace deepwell
