#include "deepwell/train/energy_loss.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "deepwell/base/log.h"

namespace deepwell {
namespace {

bool any_frame_has(std::span<const System> systems, const Field& label) {
  return std::ranges::any_of(systems, [&](const System& system) {
    return std::ranges::any_of(
        system.frames, [&](const Frame& frame) { return frame.find(label.name) != nullptr; });
  });
}

}  // namespace

void EnergyLossSettings::declare(Options& options) {
  options("type", type, "The loss.");
  options.check_one_of("type", type, {"ener"});
  bool any_used = false;
  const auto prefactor = [&](const std::string& term, Prefactor& value, const std::string& what) {
    options("start_pref_" + term, value.start, "The weight of " + what + ", at start_lr.");
    options("limit_pref_" + term, value.limit, "The same, as the learning rate tends to 0.");
    options.check(value.start >= 0 && value.limit >= 0, "start_pref_" + term,
                  "and its limit must not be negative");
    any_used |= value.is_used();
  };
  prefactor("e", energy, "the energy");
  prefactor("f", force, "the forces");
  prefactor("v", virial, "the virial");
  prefactor("ae", atom_energy, "the atomic energies in `atom_ener`");
  prefactor("pf", weighted_force, "the forces, each atom's weighted by `atom_pref`");
  options.check(any_used, "start_pref_e",
                "and all other weights are 0, so nothing would be learned");
  options("relative_f", relative_f,
          "If given, force errors are divided by this plus the label's length.");
  options.check(!relative_f || *relative_f > 0, "relative_f", "must be positive");
  options("intensive_ener_virial", intensive_ener_virial,
          "Whether squared errors of energy and virial are divided by the number of atoms twice, "
          "and not once.");
  for (const char* key : {"start_pref_h", "limit_pref_h", "start_pref_gf", "limit_pref_gf",
                          "numb_generalized_coord"}) {
    options.refuse(key, "0");
  }
  for (const char* key : {"use_default_pf", "enable_atom_ener_coeff", "use_huber", "f_use_norm"}) {
    options.refuse(key, "false");
  }
  options.refuse("loss_func", R"("mse")");
  options.ignore({"huber_delta"});
}

EnergyLoss::EnergyLoss(const EnergyLossSettings& settings)
    : settings_(settings),
      terms_{{"ae", settings.atom_energy, &Observables::atom_energy, atom_energy_label()},
             {"e", settings.energy, &Observables::energy, energy_label()},
             {"f", settings.force, &Observables::force, force_label()},
             {"pf", settings.weighted_force, &Observables::force, force_label(), force_weights()},
             {"v", settings.virial, &Observables::virial, virial_label()}} {
  std::erase_if(terms_, [](const Term& term) { return !term.prefactor.is_used(); });
}

std::vector<std::string> EnergyLoss::term_names() const {
  std::vector<std::string> names;
  names.reserve(terms_.size());
  for (const Term& term : terms_) names.push_back(term.name);
  return names;
}

std::vector<Field> EnergyLoss::labels() const {
  std::vector<Field> labels;
  for (const Term& term : terms_) {
    if (std::ranges::count(labels, term.label.name, &Field::name) == 0)
      labels.push_back(term.label);
    if (term.weights) labels.push_back(*term.weights);
  }
  return labels;
}

void EnergyLoss::check_labels(std::span<const System> systems) const {
  for (const Term& term : terms_) {
    for (const Field& label : {term.label, term.weights.value_or(term.label)}) {
      if (any_frame_has(systems, label)) continue;
      const std::string fact = fmt::format(
          "loss.start_pref_{0} or limit_pref_{0} is not 0, but no training frame has the label "
          "'{1}'",
          term.name, label.name);
      const bool is_vital = label.name == energy_label().name || label.name == force_label().name;
      if (is_vital || terms_.size() == 1) throw Error("{}", fact);
      log_warning("{}", fact);
      break;
    }
  }
}

Tensor EnergyLoss::mean_squares(const Batch& batch, const Observables& predicted,
                                const Term& term) const {
  const Tensor label = batch.field(term.label);
  Tensor difference = predicted.*term.prediction - label;
  if (settings_.relative_f && term.prediction == &Observables::force) {
    difference = difference / (sqrt(sum(square(label), 1, Axis::keep)) + *settings_.relative_f);
  }
  const Tensor squares = sum(square(difference), 1, Axis::keep) / term.label.width;
  return term.weights ? squares * batch.field(*term.weights) : squares;
}

EnergyLoss::Traced EnergyLoss::operator()(const Batch& batch, const Observables& predicted,
                                          const Tensor& included) const {
  const Tensor rate_ratio = input("rate_ratio", DType::float64, {});
  const Tensor atoms = maximum(batch.per_frame(included), 1);
  // DeePMD-kit computes the factors of the terms in float32, which shows in the eighth digit.
  const Tensor per_atom = 1 / cast(atoms, DType::float32);
  const Tensor frame_factor = settings_.intensive_ener_virial ? square(per_atom) : per_atom;
  Tensor loss = 0.0;
  Tensors tally;
  for (const Term& term : terms_) {
    Tensor labelled = column(batch.has(term.label));
    if (term.weights) labelled = labelled * column(batch.has(*term.weights));
    const Tensor by_row = mean_squares(batch, predicted, term);
    const Tensor squares =
        labelled * (term.label.per_atom ? batch.per_frame(included * by_row) / atoms : by_row);
    const Tensor shown = term.label.per_atom ? squares : squares * square(per_atom);
    const Tensor trained = term.label.per_atom ? squares : squares * frame_factor;

    const auto [start, limit] = term.prefactor;
    loss = loss + cast(limit + (start - limit) * rate_ratio, DType::float32) * sum(trained);
    tally.push_back(sum(shown, 0));
    tally.push_back(sum(labelled, 0));
  }
  loss = loss / input("total_frames", DType::float64, {});
  tally.insert(tally.begin(), column(loss));
  return {loss, concatenate(tally, 0)};
}

void EnergyLoss::feed(Feeds& feeds, double rate_ratio, std::int64_t total_frames) {
  feeds.reset<double>("rate_ratio", {})[0] = rate_ratio;
  feeds.reset<double>("total_frames", {})[0] = static_cast<double>(total_frames);
}

Errors EnergyLoss::errors(std::span<const double> tally) {
  Errors errors{std::sqrt(tally[0]), {}};
  for (std::size_t at = 1; at < tally.size(); at += 2) {
    errors.rmse.push_back(tally[at + 1] > 0 ? std::sqrt(tally[at] / tally[at + 1])
                                            : std::numeric_limits<double>::quiet_NaN());
  }
  return errors;
}

}  // namespace deepwell
