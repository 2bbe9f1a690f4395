#pragma once

#include <deque>

#include "deepwell/dynamics/simulation.h"

namespace deepwell {

/// Moves the atoms downhill, by L-BFGS with a bound on each move. The cell stays as it is.
class Relaxation {
 public:
  /// Nothing else may move the atoms from now on.
  explicit Relaxation(Simulation& simulation) : simulation_(simulation) {}

  /// Tries one move. If that raises the energy it is taken back, and the next is shorter.
  void step();

 private:
  static constexpr double kLongestMove = 0.2;  // Å

  /// What one move showed of the curvature: [atom, 3] each.
  struct Secant {
    std::vector<double> move, gradient_change;
  };

  std::vector<double> newton_move() const;

  Simulation& simulation_;
  std::deque<Secant> secants_;  // The newest first.
  double reach_ = kLongestMove;
};

}  // namespace deepwell
