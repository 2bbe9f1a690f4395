#pragma once

#include <array>
#include <map>
#include <span>
#include <vector>

#include "deepwell/potential/model.h"
#include "deepwell/runtime/tabulating_program.h"

namespace deepwell {

/// For one frame, with its atoms in their own order.
struct Prediction {
  /// All that is predicted, named and shaped like the labels in Frame::fields.
  std::map<std::string, std::vector<double>, std::less<>> fields;

  /// Those of a potential, again. They stay empty for other models.
  double energy = 0;                  // eV
  std::vector<double> atom_energies;  // [atom], eV
  std::vector<double> forces;         // [atom, 3], eV/Å
  std::array<double, 9> virial{};     // eV: xx xy xz yx ... zz
};

/// Fields that are computed only on request.
struct Extras {
  /// "atom_virial", [atom, 9], eV. It takes three more backward passes.
  bool atom_virial = false;
  /// "descriptor", [atom, width]: what the head is given.
  bool descriptor = false;
};

class DomainEvaluator;

/// A compiled model. It follows the model's weights as they change, and must not outlive it.
class Evaluator {
 public:
  explicit Evaluator(const Model& model, Tables tables = Tables::when_faster, Extras extras = {},
                     const Backend& backend = default_backend());
  Evaluator(const Evaluator&) = delete;
  Evaluator& operator=(const Evaluator&) = delete;
  ~Evaluator();

  /// Small frames are evaluated several at a time. A potential that passes no messages takes large
  /// ones in parts, so that its time per atom and its working memory do not grow with them.
  std::vector<Prediction> operator()(std::span<const Frame> frames);
  Prediction operator()(const Frame& frame) { return (*this)({&frame, 1})[0]; }

  /// What each prediction holds.
  const std::vector<Field>& fields() const { return fields_; }

 private:
  TabulatingProgram compile();
  void evaluate(FrameList frames, std::vector<Prediction>& predictions);
  bool takes_in_parts(const Frame& frame);
  Prediction evaluate_in_parts(const Frame& frame);

  const Model& model_;
  const Backend& backend_;
  Tables tables_;
  Extras extras_;
  Batch batch_;
  std::vector<Field> fields_;
  TabulatingProgram program_;
  BatchBuilder builder_;
  std::int64_t centres_;                       // At a time.
  std::vector<Array> results_;                 // [field]
  std::unique_ptr<DomainEvaluator> in_parts_;  // Made for the first large frame.
  bool can_split_;
};

}  // namespace deepwell
