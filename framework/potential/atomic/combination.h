#pragma once

#include "deepwell/potential/model.h"

namespace deepwell {

/// A weighted sum of the energies of whole models. Its kinds differ in the weights.
class Combination : public AtomicModel {
 public:
  /// The parts are built for `types`, whatever their own type_map.
  Combination(const std::vector<ModelSettings>& parts, const Types& types);

  Tensor operator()(const Neighborhood& neighbors) const override;
  void calibrate(const Neighborhood& neighbors, Survey survey, double least_deviation) override;
  bool depends_on_atom_order() const override;
  void visit(Visitor& visitor) override { visitor("models", parts_); }

 protected:
  /// For each part, a number or [atom, 1].
  virtual Tensors weights(const Neighborhood& neighbors) const = 0;

 private:
  std::vector<std::unique_ptr<Model>> parts_;
};

}  // namespace deepwell
