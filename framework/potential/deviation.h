#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

// How far the models of a committee disagree, as DeePMD-kit and DP-GEN define it.

namespace deepwell {

/// One quantity as each model predicts it: [model][row, width].
using Opinions = std::vector<std::span<const double>>;

/// [row]: the root mean square, over the models, of the distance between a model's row and the
/// centre. That is `label`, if one is given, and otherwise the models' mean.
/// With `relative`, each is divided by the length of its centre plus that level.
std::vector<double> deviations(const Opinions& opinions, std::int64_t width,
                               std::optional<double> relative = {},
                               std::span<const double> label = {});

struct Extremes {
  double largest = 0, smallest = 0, average = 0;
};

/// Of the deviations of atoms' forces, with their mean. All 0 if there are none.
Extremes force_extremes(std::span<const double> atom_deviations);

/// Of the nine components of the virial per atom, with their root mean square. The virials, and the
/// label, are those of all `atoms`.
Extremes virial_extremes(const Opinions& virials, std::int64_t atoms,
                         std::optional<double> relative = {}, std::span<const double> label = {});

/// The lines of model_devi.out. `further` are the columns after the first seven.
std::string deviation_header(std::span<const std::string> further);
std::string deviation_row(std::int64_t step, const Extremes& virial, const Extremes& force,
                          std::span<const double> further);

}  // namespace deepwell
