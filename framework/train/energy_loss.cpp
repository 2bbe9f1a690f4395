#include "deepwell/train/energy_loss.h"

#include <algorithm>

#include "deepwell/nn/normalization.h"

namespace deepwell {
namespace {

constexpr double kLeastLength = 1e-100;  // eV/Å

Field energy_coefficients() { return {"atom_ener_coeff", 1, true}; }

/// For energy, force and virial.
std::vector<double> deltas_of(const std::variant<double, std::vector<double>>& given) {
  const auto* one = std::get_if<double>(&given);
  return one != nullptr ? std::vector(3, *one) : std::get<std::vector<double>>(given);
}

}  // namespace

void EnergyLossSettings::declare_common(Options& options, const std::string& force_name) {
  energy.declare(options, "e", "the energy");
  force.declare(options, force_name, "the forces");
  virial.declare(options, "v", "the virial");
  atom_energy.declare(options, "ae", "the atomic energies in `atom_ener`");
  options("enable_atom_ener_coeff", enable_atom_ener_coeff,
          "Whether the atoms' energies are summed with the weights in `atom_ener_coeff`.");
  options("loss_func", loss_func, "mse for squared errors, or mae for absolute ones.");
  options.check_one_of("loss_func", loss_func, {"mse", "mae"});
  options("intensive_ener_virial", intensive_ener_virial,
          "Whether squared errors of energy and virial are divided by the number of atoms twice, "
          "and not once.");
}

void EnergyLossSettings::declare(Options& options) {
  declare_common(options, "f");
  weighted_force.declare(options, "pf", "the forces, each atom's weighted by `atom_pref`");
  options("use_default_pf", use_default_pf, "Whether `atom_pref` is 1 in frames that lack it.");
  options("relative_f", relative_f,
          "If given, force errors are divided by this plus the label's length.");
  options.check(!relative_f || *relative_f > 0, "relative_f", "must be positive");
  options(
      "use_huber", use_huber,
      "Whether mse grows only linearly beyond huber_delta. Energy and virial are then per atom.");
  options.check(!use_huber || !(relative_f || weighted_force.is_used()), "use_huber",
                "goes with neither relative_f nor start_pref_pf");
  options("huber_delta", huber_delta, "One number, or one each for energy, force and virial.");
  const std::vector<double> deltas = deltas_of(huber_delta);
  options.check(deltas.size() == 3 && std::ranges::min(deltas) > 0, "huber_delta",
                "must be one positive number, or three");
  options("f_use_norm", f_use_norm,
          "Whether the length of each force's error counts, and not its components.");
  options.check(!f_use_norm || use_huber || is_absolute(), "f_use_norm",
                "needs use_huber, or loss_func mae");
  for (const char* key : {"start_pref_h", "limit_pref_h", "start_pref_gf", "limit_pref_gf",
                          "numb_generalized_coord"}) {
    options.refuse(key, "0");
  }
}

std::vector<LossTerm> EnergyLossSettings::terms(const Output& output) const {
  return {term("ae", atom_energy, output.per_atom, Unit::of_energy), energy_term(), force_term(),
          weighted_force_term(), term("v", virial, virial_label(), Unit::of_virial)};
}

LossTerm EnergyLossSettings::term(const std::string& name, Prefactor prefactor, const Field& label,
                                  Unit unit) const {
  return {.column = (is_absolute() ? "mae_" : "rmse_") + name,
          .prefactor = prefactor,
          .option = "start_pref_" + name,
          .labels = {label},
          .shown_as = is_absolute() ? LossTerm::Pooling::mean : LossTerm::Pooling::root_mean,
          .score = [this, label, unit](const Comparison& comparison) {
            return score(comparison, label, comparison.error(label), unit);
          }};
}

LossTerm::Scores EnergyLossSettings::score(const Comparison& comparison, const Field& label,
                                           const Tensor& error, Unit unit) const {
  const Tensor per_atom =
      label.per_atom ? Tensor(1.0) : 1 / cast(comparison.atoms, per_atom_dtype());
  if (is_absolute()) {
    const Tensor absolute = comparison.mean(label, abs(error)) * per_atom;
    return {absolute, absolute};
  }
  const Tensor squares = comparison.mean(label, square(error));
  const Tensor shown = squares * square(per_atom);
  if (!use_huber) return {intensive_ener_virial ? shown : squares * per_atom, shown};
  const double delta = deltas_of(huber_delta).at(static_cast<std::size_t>(unit));
  return {comparison.mean(label, huber(error * per_atom, delta)), shown};
}

LossTerm EnergyLossSettings::energy_term() const {
  LossTerm result = term("e", energy, energy_label(), Unit::of_energy);
  result.is_vital = true;
  if (!enable_atom_ener_coeff) return result;
  result.optional_fields = {energy_coefficients()};
  result.score = [this](const Comparison& comparison) {
    const Tensor total =
        comparison.batch.per_frame(comparison.weights_or_ones(energy_coefficients()) *
                                   comparison.predicted.at(atom_energy_label()));
    return score(comparison, energy_label(), total - comparison.batch.field(energy_label()),
                 Unit::of_energy);
  };
  return result;
}

Tensor EnergyLossSettings::force_error(const Comparison& comparison) const {
  Tensor error = comparison.error(force_label());
  if (!relative_f) return error;
  return error / (vector_length(comparison.batch.field(force_label()), 0) + *relative_f);
}

LossTerm EnergyLossSettings::force_term() const {
  LossTerm result = term("f", force, force_label(), Unit::of_force);
  result.is_vital = true;
  result.score = [this](const Comparison& comparison) {
    LossTerm::Scores by_component =
        score(comparison, force_label(), force_error(comparison), Unit::of_force);
    if (!f_use_norm) return by_component;
    const Tensor length = vector_length(comparison.error(force_label()), kLeastLength);
    LossTerm::Scores by_length = score(comparison, force_label(), length, Unit::of_force);
    if (!is_absolute()) by_length.shown = by_component.shown;
    return by_length;
  };
  return result;
}

LossTerm EnergyLossSettings::weighted_force_term() const {
  LossTerm result = term("pf", weighted_force, force_label(), Unit::of_force);
  (use_default_pf ? result.optional_fields : result.labels).push_back(force_weights());
  result.score = [this](const Comparison& comparison) -> LossTerm::Scores {
    const Tensor error = force_error(comparison);
    const Tensor weighted =
        comparison.mean(force_label(), comparison.weights_or_ones(force_weights()) *
                                           (is_absolute() ? abs(error) : square(error)));
    return {weighted, weighted};
  };
  return result;
}

}  // namespace deepwell
