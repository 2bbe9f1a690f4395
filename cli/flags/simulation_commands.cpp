#include "deepwell/cli/flags/command_line.h"
#include "deepwell/cli/simulate.h"

namespace deepwell::cli {
namespace {

void add_simulation(CLI::App& command, SimulationArguments& run, const char* steps_help) {
  command.add_option("STRUCTURE", run.structure, "An extended XYZ file, or one system of any data")
      ->required();
  command.add_option("-m,--model", run.model.path, kModelHelp);
  add_choices(command, run.model);
  command.add_option("--frame", run.frame, "Which of its frames, from 0; -1 is the last");
  command.add_option("-o,--output", run.output, "The extended XYZ file, which must not exist yet");
  command.add_option("-n,--steps", run.steps, steps_help)->check(CLI::NonNegativeNumber);
  command.add_option("--skin", run.skin, "How far the neighbour list reaches past the cutoff, Å");
}

void add_md(CommandLine& line) {
  const auto [command, md] = line.add("md", "Run molecular dynamics", cli::md);
  add_simulation(command, md.run, "The number of steps");
  DynamicsSettings& dynamics = md.dynamics;
  command.add_option("--ensemble", dynamics.ensemble, "nve, or nvt for a Langevin thermostat");
  command.add_option("-T,--temperature", dynamics.temperature,
                     "Of the thermostat, and of the first momenta if the frame has none, K");
  command.add_option("--time-step", dynamics.time_step, "In fs");
  command.add_option("--damping", dynamics.damping, "The thermostat's time, fs");
  command.add_option("--seed", dynamics.seed, "Default: a fresh one");
  command.add_option("--every", md.every, "The steps between two frames that are written")
      ->check(CLI::PositiveNumber);
}

void add_relax(CommandLine& line) {
  const auto [command, relax] =
      line.add("relax", "Move atoms to a minimum of the energy", cli::relax);
  add_simulation(command, relax.run, "The most steps to take");
  command.add_option("--fmax", relax.fmax, "The largest force to leave on an atom, eV/Å")
      ->check(CLI::PositiveNumber);
}

}  // namespace

void add_simulation_commands(CommandLine& line) {
  add_md(line);
  add_relax(line);
}

}  // namespace deepwell::cli
