#pragma once

#include <span>

#include "deepwell/potential/model.h"

namespace deepwell {

/// The weight of a term. It moves from `start` to `limit` as the learning rate falls to zero.
struct Prefactor {
  double start = 0;
  double limit = 0;

  bool is_used() const { return start != 0 || limit != 0; }
};

struct EnergyLossSettings {
  std::string type = "ener";
  Prefactor energy{0.02, 1};
  Prefactor force{1000, 1};
  Prefactor virial, atom_energy, weighted_force;
  std::optional<double> relative_f;
  bool intensive_ener_virial = false;

  void declare(Options& options);
};

/// The loss and its terms' errors over some frames.
struct Errors {
  /// The square root of the loss.
  double total;
  /// For each term of the loss, the root mean square error, or NaN if no frame had the label.
  /// Energy and virial are per atom.
  std::vector<double> rmse;
};

/// Squared errors in energy, forces and virial. Each frame counts the same, whatever its size, and
/// a frame without a label adds nothing to that term.
class EnergyLoss {
 public:
  explicit EnergyLoss(const EnergyLossSettings& settings);

  /// As in lcurve.out: ae, e, f, pf, v.
  std::vector<std::string> term_names() const;
  std::vector<Field> labels() const;
  /// Throws if no frame has an energy or force that the loss weights, and warns for other labels.
  void check_labels(std::span<const System> systems) const;

  struct Traced {
    /// This batch's share of the loss.
    Tensor loss;
    /// [1 + 2 * term]: the loss, and each term's sum and count. Tallies of batches add up.
    Tensor tally;
  };
  /// `included`, [atom, 1], is 1 for the atoms that count, and 0 for the others.
  Traced operator()(const Batch& batch, const Observables& predicted, const Tensor& included) const;

  /// `rate_ratio` is the learning rate over its start, and `total_frames` counts the frames of all
  /// batches whose shares are to be added.
  static void feed(Feeds& feeds, double rate_ratio, std::int64_t total_frames);
  std::int64_t tally_size() const { return 1 + 2 * std::ssize(terms_); }
  static Errors errors(std::span<const double> tally);

 private:
  struct Term {
    std::string name;
    Prefactor prefactor;
    Tensor Observables::* prediction;
    Field label;
    std::optional<Field> weights;
  };

  /// [atom or frame, 1]: the mean squared error of each row of the label.
  Tensor mean_squares(const Batch& batch, const Observables& predicted, const Term& term) const;

  EnergyLossSettings settings_;
  std::vector<Term> terms_;
};

}  // namespace deepwell
