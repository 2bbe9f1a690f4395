#pragma once

#include "deepwell/dynamics/skin_list.h"
#include "deepwell/potential/domain_evaluator.h"

namespace deepwell {

/// As ASE has them: momenta in √(u eV), and masses in u.
inline Field momentum_field() { return {"momenta", 3, true}; }
inline Field mass_field() { return {"masses", 1, true}; }

/// Atoms in a fixed cell, and what a potential makes of them. It must not outlive the model.
class Simulation {
 public:
  static constexpr double kDefaultSkin = 1;  // Å

  /// Of the frame's fields it keeps the model's inputs and the masses. Throws if the model has no
  /// forces.
  Simulation(const Model& model, const Frame& frame, double skin = kDefaultSkin);

  const Model& model() const { return model_; }
  const Frame& frame() const { return frame_; }
  /// Its `fields` stay empty.
  const Prediction& prediction() const { return prediction_; }
  /// The longest force on an atom, eV/Å.
  double largest_force() const;
  /// The frame, with the energy, the forces and, if it has a cell, the virial.
  Frame labelled() const;

  /// If this throws, nothing has changed.
  void move_to(std::vector<Vector3> positions);

 private:
  void evaluate();

  const Model& model_;
  DomainEvaluator evaluator_;
  SkinList list_;
  Frame frame_;
  Prediction prediction_;
};

}  // namespace deepwell
