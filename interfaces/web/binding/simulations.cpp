#include <emscripten/bind.h>

#include "deepwell/datasets/xyz_writer.h"
#include "deepwell/dynamics/dynamics.h"
#include "deepwell/dynamics/relaxation.h"
#include "deepwell/dynamics/structure.h"
#include "values.h"

namespace deepwell::web {
namespace {

/// Atoms that are in motion, being relaxed, or neither yet.
class BoundSimulation {
 public:
  BoundSimulation(SharedModel model, const val& frame)
      : model_(std::move(model)), start_(frame_of(frame, *model_)), simulation_(*model_, start_) {}

  void configure(const std::string& text) {
    DynamicsSettings settings = settings_;
    read_settings(text, [&](Options& options) { settings.declare(options); });
    settings_ = settings;
    if (dynamics_) dynamics_->configure(settings);
  }

  void step(int count) {
    Dynamics& moving = dynamics();
    for (int done = 0; done < count; ++done) moving.step();
  }

  bool relax(int most, double fmax) {
    dynamics_.reset();
    start_.fields.erase(momentum_field().name);
    if (!relaxation_) relaxation_.emplace(simulation_);
    for (int done = 0; done < most && simulation_.largest_force() > fmax; ++done)
      relaxation_->step();
    return simulation_.largest_force() <= fmax;
  }

  void pull(int atom, const val& target) { dynamics().set_pull({{atom, vector_of(target)}}); }
  void release() {
    if (dynamics_) dynamics_->set_pull({});
  }

  void move(int atom, const val& position) {
    std::vector<Vector3> positions = simulation_.frame().positions;
    if (atom < 0 || atom >= std::ssize(positions))
      throw Error("there is no atom {} among {}", atom, positions.size());
    positions[atom] = vector_of(position);
    simulation_.move_to(std::move(positions));
    relaxation_.reset();
  }

  val state() const {
    const Prediction& prediction = simulation_.prediction();
    val state = val::object();
    state.set("positions", typed_array(simulation_.frame().positions));
    state.set("energy", prediction.energy);
    state.set("atomEnergies", typed_array(prediction.atom_energies));
    state.set("forces", typed_array(prediction.forces));
    state.set("largestForce", simulation_.largest_force());
    state.set("time", dynamics_ ? dynamics_->time() : 0);
    state.set("kineticEnergy", dynamics_ ? dynamics_->kinetic_energy() : 0);
    state.set("temperature", dynamics_ ? dynamics_->temperature() : 0);
    return state;
  }

  val frame() const { return frame_value(snapshot(), model_->types().names); }
  std::string xyz() const {
    return format_xyz(snapshot(), model_->types().names, trajectory_fields(*model_));
  }

  val molecules(const val& radii) const {
    const Frame& frame = simulation_.frame();
    const Bonds bonds = find_bonds(frame, numbers_of(radii, model_->type_count(), "radii"));
    std::vector<std::int32_t> atoms;
    std::vector<Vector3> vectors;
    for (std::int32_t atom = 0; atom < frame.size(); ++atom) {
      for (const Neighbor& neighbor : bonds[atom]) {
        atoms.push_back(atom);
        vectors.push_back(neighbor.vector);
      }
    }
    val molecules = val::object();
    molecules.set("positions", typed_array(whole_molecules(frame, bonds)));
    molecules.set("bondAtoms", typed_array(atoms));
    molecules.set("bondVectors", typed_array(vectors));
    return molecules;
  }

  val distributions(const val& pairs_of_types, double range, int bins) const {
    std::vector<TypePair> pairs;
    for (const val& pair : emscripten::vecFromJSArray<val>(pairs_of_types))
      pairs.push_back({pair[0].as<std::int32_t>(), pair[1].as<std::int32_t>()});
    val all = val::array();
    for (const auto& one : radial_distributions(simulation_.frame(), pairs, range, bins))
      all.call<void>("push", typed_array(one));
    return all;
  }

 private:
  Dynamics& dynamics() {
    if (!dynamics_) dynamics_.emplace(simulation_, start_, settings_);
    relaxation_.reset();
    return *dynamics_;
  }

  Frame snapshot() const {
    if (dynamics_) return dynamics_->snapshot();
    Frame frame = simulation_.labelled();
    if (const auto* momenta = start_.find(momentum_field().name))
      frame.fields[momentum_field().name] = *momenta;
    return frame;
  }

  SharedModel model_;
  Frame start_;
  Simulation simulation_;
  DynamicsSettings settings_;
  std::optional<Dynamics> dynamics_;
  std::optional<Relaxation> relaxation_;
};

EMSCRIPTEN_BINDINGS(simulations) {
  emscripten::class_<BoundSimulation>("Simulation")
      .constructor<SharedModel, const val&>()
      .function("configure", &BoundSimulation::configure)
      .function("step", &BoundSimulation::step)
      .function("relax", &BoundSimulation::relax)
      .function("pull", &BoundSimulation::pull)
      .function("release", &BoundSimulation::release)
      .function("move", &BoundSimulation::move)
      .function("state", &BoundSimulation::state)
      .function("frame", &BoundSimulation::frame)
      .function("xyz", &BoundSimulation::xyz)
      .function("molecules", &BoundSimulation::molecules)
      .function("distributions", &BoundSimulation::distributions);
}

}  // namespace
}  // namespace deepwell::web
