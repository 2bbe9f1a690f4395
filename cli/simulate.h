#pragma once

#include "deepwell/cli/commands.h"
#include "deepwell/dynamics/dynamics.h"

// The subcommands that move atoms.

namespace deepwell::cli {

struct SimulationArguments {
  ModelSource model{"frozen_model"};
  std::string structure, output;
  /// From the end, if it is negative.
  std::int64_t frame = -1;
  std::int64_t steps = 1000;
  double skin = Simulation::kDefaultSkin;
};

struct MdArguments {
  SimulationArguments run{.output = "trajectory.xyz"};
  DynamicsSettings dynamics;
  std::int64_t every = 100;
};
void md(const MdArguments& arguments);

struct RelaxArguments {
  SimulationArguments run{.output = "relaxed.xyz"};
  double fmax = 0.01;  // eV/Å
};
/// Throws, after writing where it got to, if the forces are still larger.
void relax(const RelaxArguments& arguments);

}  // namespace deepwell::cli
