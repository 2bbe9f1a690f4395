#include "deepwell/dynamics/simulation.h"

#include "deepwell/dynamics/vectors.h"

namespace deepwell {

Simulation::Simulation(const Model& model, const Frame& frame, double skin)
    : model_(model),
      evaluator_(model),
      list_(model.neighbor_rule().cutoff, skin),
      frame_{frame.types, frame.positions, frame.cell, {}, frame.origin} {
  if (frame.types.empty()) throw Error("{} has no atoms", frame.origin);
  if (!(skin >= 0)) throw Error("the skin cannot be {} Å", skin);
  model.check_inputs(frame);
  std::vector<Field> kept = model.input_fields();
  kept.push_back(mass_field());
  for (const Field& field : kept) {
    if (const std::vector<double>* values = frame.find(field.name))
      frame_.fields[field.name] = *values;
  }
  evaluate();
}

double Simulation::largest_force() const {
  return columns(prediction_.forces).colwise().norm().maxCoeff();
}

Frame Simulation::labelled() const {
  Frame frame = frame_;
  frame.fields[energy_label().name] = {prediction_.energy};
  frame.fields[force_label().name] = prediction_.forces;
  if (frame.cell.any_periodic())
    frame.fields[virial_label().name].assign(prediction_.virial.begin(), prediction_.virial.end());
  return frame;
}

void Simulation::move_to(std::vector<Vector3> positions) {
  if (positions.size() != frame_.positions.size())
    throw Error("{} positions for {} atoms", positions.size(), frame_.size());
  frame_.positions.swap(positions);
  try {
    evaluate();
  } catch (...) {
    frame_.positions.swap(positions);
    throw;
  }
}

void Simulation::evaluate() {
  const Domain& domain = list_.update(frame_);
  const DomainEvaluator::Share& share = evaluator_(domain);
  prediction_.energy = share.energy;
  prediction_.virial = share.virial;
  prediction_.atom_energies = share.atom_energies;
  prediction_.forces.resize(3 * frame_.size());
  auto forces = columns(prediction_.forces);
  const auto with_ghosts = columns(share.forces);
  forces = with_ghosts.leftCols(domain.own_count);
  for (std::int32_t ghost = domain.own_count; const std::int32_t owner : domain.owners)
    forces.col(owner) += with_ghosts.col(ghost++);
}

}  // namespace deepwell
