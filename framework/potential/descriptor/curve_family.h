#pragma once

#include "deepwell/nn/mlp.h"

namespace deepwell {

/// Functions of one number as DeePMD-kit's compression stores them: quintic pieces that are short
/// in a middle zone and longer on both sides of it, and straight lines beyond the ends.
class QuinticTables final : public Module {
 public:
  static constexpr std::int64_t kCoefficients = 6;
  /// The columns of "grid". Zone 0 runs from `low` to `fine_low`, zone 1 to `fine_high`, and zone 2
  /// to `high`. The last three number pieces.
  enum Column : std::uint8_t {
    low,
    fine_low,
    fine_high,
    high,
    fine_step,
    coarse_step,
    first_of_zone_1,
    first_of_zone_2,
    last_piece,
    columns
  };

  /// Each member is zero until its arrays are filled.
  QuinticTables(std::int64_t family, std::int64_t pieces, std::int64_t width, DType dtype);

  /// As Mlp's: x is [row, 1].
  Tensor operator()(const Tensor& x, const Tensor& member = {}) const;
  void visit(Visitor& visitor) override;

  const Array& grid() const { return grid_.array(); }
  const Array& coefficients() const { return coefficients_.array(); }

 private:
  Parameter grid_;          // [member, Column]
  Parameter coefficients_;  // [member, piece, power, width]
};

/// A family of embedding networks, or the tables that are all that a compressed model has of them.
class CurveFamily final : public Module {
 public:
  CurveFamily(const MlpSettings& settings, const MlpShape& shape,
              std::optional<std::int64_t> compressed_pieces, Initializer& initializer);

  Tensor operator()(const Tensor& x, const Tensor& member = {}) const;
  void visit(Visitor& visitor) override;

 private:
  std::optional<Mlp> networks_;
  std::optional<QuinticTables> tables_;
};

}  // namespace deepwell
