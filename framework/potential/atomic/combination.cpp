#include "deepwell/potential/atomic/combination.h"

#include <algorithm>
#include "deepwell/graph/scope.h"

namespace deepwell {

Combination::Combination(const std::vector<ModelSettings>& parts, const Types& types) {
  if (types.names.empty()) throw Error("a model of several parts needs a type_map");
  parts_.reserve(parts.size());
  for (ModelSettings part : parts) {
    part.type_map = types.names;
    parts_.push_back(part.build());
  }
}

Tensor Combination::operator()(const Neighborhood& neighbors) const {
  // Each part has a cutoff and slots of its own.
  const Neighborhood allowed{neighbors.batch, {.excluded = neighbors.rule.excluded}};
  const Tensors factors = weights(neighbors);
  Tensor total;
  for (std::size_t index = 0; index < parts_.size(); ++index) {
    const Scope scope(fmt::format("models.{}", index));
    const Tensor share = factors[index] * parts_[index]->atom_outputs(allowed);
    total = total.defined() ? total + share : share;
  }
  return total;
}

void Combination::calibrate(const Neighborhood& neighbors, Survey survey,
                            double /*least_deviation*/) {
  // As in DeePMD-kit, a part's statistics include the pairs that the whole excludes.
  for (const auto& part : parts_) part->calibrate({neighbors.batch, {}}, survey);
}

bool Combination::depends_on_atom_order() const {
  return std::ranges::any_of(parts_, &Model::depends_on_atom_order);
}

}  // namespace deepwell
