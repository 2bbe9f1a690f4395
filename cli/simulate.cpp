#include "deepwell/cli/simulate.h"

#include <chrono>

#include "deepwell/base/log.h"
#include "deepwell/cli/data.h"
#include "deepwell/cli/model_source.h"
#include "deepwell/datasets/writing.h"
#include "deepwell/datasets/xyz_writer.h"
#include "deepwell/dynamics/relaxation.h"

namespace deepwell::cli {
namespace {

/// The model and the atoms that a command names.
class Start {
 public:
  explicit Start(const SimulationArguments& arguments)
      : model_(open_model(arguments.model).model),
        frame(read_frame(arguments)),
        simulation(*model_, frame, arguments.skin) {}

  std::string as_xyz(Frame later, std::optional<double> time = {}) const {
    if (time) later.fields["time"] = {*time};
    std::vector<Field> fields = trajectory_fields(*model_);
    fields.push_back({"time"});
    return format_xyz(later, names_, fields);
  }

 private:
  Frame read_frame(const SimulationArguments& arguments) {
    std::vector<Field> fields = model_->input_fields();
    fields.insert(fields.end(), {momentum_field(), mass_field()});
    std::vector<System> systems = read_for(*model_, {arguments.structure}, "", fields);
    if (systems.size() > 1)
      throw Error("{} holds {} systems; name one", arguments.structure, systems.size());
    names_ = systems[0].type_map;
    const std::int64_t count = std::ssize(systems[0].frames);
    if (arguments.frame < -count || arguments.frame >= count)
      throw Error("{} has {} frames, and no frame {}", arguments.structure, count, arguments.frame);
    return std::move(systems[0].frames[(arguments.frame + count) % count]);
  }

  std::unique_ptr<Model> model_;
  std::vector<std::string> names_;

 public:
  const Frame frame;
  Simulation simulation;
};

}  // namespace

void md(const MdArguments& arguments) {
  const SimulationArguments& run = arguments.run;
  check_unused(run.output);
  Start start(run);
  DynamicsSettings settings = arguments.dynamics;
  if (!settings.seed) settings.seed = fresh_seed();
  Dynamics dynamics(start.simulation, start.frame, settings);
  log_info("{} atoms from {}, with seed {}", start.frame.size(), start.frame.origin,
           *settings.seed);

  std::optional<GrowingFile> trajectory;
  const auto record = [&](std::int64_t step) {
    const std::string text = start.as_xyz(dynamics.snapshot(), dynamics.time());
    if (step == 0) trajectory.emplace(run.output);
    trajectory->append(text);
    const double potential = start.simulation.prediction().energy;
    log_info("{:9} {:11.2f} {:18.6f} {:18.6f} {:9.2f}", step, dynamics.time(), potential,
             potential + dynamics.kinetic_energy(), dynamics.temperature());
  };
  log_info("{:>9} {:>11} {:>18} {:>18} {:>9}", "step", "time, fs", "potential, eV", "total, eV",
           "T, K");
  record(0);
  const auto began = std::chrono::steady_clock::now();
  for (std::int64_t step = 1; step <= run.steps; ++step) {
    dynamics.step();
    if (step % arguments.every == 0 || step == run.steps) record(step);
  }
  trajectory->sync();
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - began;
  log_info("wrote {}, at {:.4g} steps a second", run.output,
           static_cast<double>(run.steps) / taken.count());
}

void relax(const RelaxArguments& arguments) {
  const SimulationArguments& run = arguments.run;
  check_unused(run.output);
  Start start(run);
  Simulation& simulation = start.simulation;
  Relaxation relaxation(simulation);
  log_info("{:>9} {:>18} {:>20}", "step", "energy, eV", "largest force, eV/Å");
  for (std::int64_t step = 0;; ++step) {
    const bool is_last = step == run.steps || simulation.largest_force() <= arguments.fmax;
    if (step % 10 == 0 || is_last) {
      log_info("{:9} {:18.6f} {:20.3e}", step, simulation.prediction().energy,
               simulation.largest_force());
    }
    if (is_last) break;
    relaxation.step();
  }
  write_file(run.output, start.as_xyz(simulation.labelled()));
  if (simulation.largest_force() > arguments.fmax) {
    throw Error("after {} steps a force is still {:.3g} eV/Å; {} holds the atoms as they are",
                run.steps, simulation.largest_force(), run.output);
  }
  log_info("wrote {}", run.output);
}

}  // namespace deepwell::cli
