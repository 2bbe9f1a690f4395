#pragma once

#include <array>
#include <span>
#include <vector>

#include "deepwell/potential/model.h"
#include "deepwell/runtime/tabulating_program.h"

namespace deepwell {

/// For one frame, with its atoms in their own order.
struct Prediction {
  double energy = 0;                  // eV
  std::vector<double> atom_energies;  // [atom], eV
  std::vector<double> forces;         // [atom, 3], eV/Å
  std::array<double, 9> virial{};     // eV: xx xy xz yx ... zz
};

/// A compiled model. It follows the model's weights as they change, and must not outlive it.
class Evaluator {
 public:
  explicit Evaluator(const Model& model, Tables tables = Tables::when_faster);

  /// Small frames are evaluated several at a time.
  std::vector<Prediction> operator()(std::span<const Frame> frames);
  Prediction operator()(const Frame& frame) { return (*this)({&frame, 1})[0]; }

 private:
  void evaluate(FrameList frames, std::vector<Prediction>& predictions);

  const Model& model_;
  Batch batch_;
  TabulatingProgram program_;
  BatchBuilder builder_;
  std::vector<Array> results_;
};

}  // namespace deepwell
