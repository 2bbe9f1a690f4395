#pragma once

#include <optional>

#include "deepwell/base/random.h"
#include "deepwell/dynamics/simulation.h"

namespace deepwell {

/// All that a frame of a trajectory may hold.
std::vector<Field> trajectory_fields(const Model& model);

struct DynamicsSettings {
  std::string ensemble = "nvt";
  double temperature = 300;
  double time_step = 0.5;
  double damping = 100;
  std::optional<std::int64_t> seed;

  void declare(Options& options);
};

/// Velocity Verlet. In NVT, friction and noise act in the middle of the drift (Leimkuhler and
/// Matthews's BAOAB).
class Dynamics {
 public:
  /// The masses are the simulation's, or else the elements'. The momenta are those of `start`, or
  /// else add up to zero and have exactly the temperature.
  Dynamics(Simulation& simulation, const Frame& start, const DynamicsSettings& settings);

  /// From the next step on. The seed has no further effect.
  void configure(DynamicsSettings settings);
  const DynamicsSettings& settings() const { return settings_; }

  /// A spring that draws one atom towards a point, too weakly to break a covalent bond.
  struct Pull {
    std::int32_t atom;
    Vector3 target;  // Å
  };
  void set_pull(std::optional<Pull> pull);

  /// Throws if the atoms run away, and leaves them as they were.
  void step();

  double time() const { return time_; }  // fs
  double kinetic_energy() const;         // eV
  /// K, for three degrees of freedom per atom.
  double temperature() const;
  /// Simulation::labelled(), with all that is needed to go on from it.
  Frame snapshot() const;

 private:
  void find_masses();
  std::vector<double> thermal_momenta();
  void kick(std::vector<double>& momenta, double duration) const;

  Simulation& simulation_;
  DynamicsSettings settings_;
  Rng rng_;
  std::vector<double> masses_;   // [atom]
  std::vector<double> momenta_;  // [atom, 3]
  std::optional<Pull> pull_;
  double time_ = 0;
};

}  // namespace deepwell
