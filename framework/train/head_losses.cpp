#include "deepwell/train/head_losses.h"

#include <algorithm>
#include <array>
#include <utility>

namespace deepwell {
namespace {

using Pooling = LossTerm::Pooling;
using Transform = std::function<Tensor(const Comparison&, const Tensor& error)>;

/// The mean square of transformed errors. That of a frame's label is shown per atom.
LossTerm squares_term(const std::string& name, std::string option, Prefactor prefactor,
                      const Field& label, Transform transform = {}) {
  return {.column = (label.per_atom ? "rmse_local_" : "rmse_global_") + name,
          .prefactor = prefactor,
          .option = std::move(option),
          .labels = {label},
          .score = [label, transform = std::move(transform)](const Comparison& comparison) {
            const Tensor error = comparison.error(label);
            const Tensor squares =
                comparison.mean(label, square(transform ? transform(comparison, error) : error));
            return LossTerm::Scores{squares,
                                    label.per_atom ? squares : squares / square(comparison.atoms)};
          }};
}

/// Along each row, by doubling the span that an entry covers.
Tensor running_sums(const Comparison& /*comparison*/, const Tensor& rows) {
  const std::int64_t width = rows.extent(1).value();
  Tensor sums = rows;
  for (std::int64_t span = 1; span < width; span *= 2) {
    sums = sums + pad(slice(sums, 1, 0, width - span), 1, span, 0);
  }
  return sums;
}

/// A value of loss_func or metric.
struct Measure {
  const char* name;
  /// How the loss pools the frames. With a sum, it also sums over the columns.
  Pooling pooling;
  /// Whether the loss takes the errors in units of the labels' spread.
  bool standardised;
  Tensor (*apply)(const Tensor& error, const Tensor& label, double beta);
};

Tensor squared(const Tensor& error, const Tensor& /*label*/, double /*beta*/) {
  return square(error);
}

constexpr std::array<Measure, 5> kMeasures{{
    {"smooth_mae", Pooling::sum, true,
     [](const Tensor& error, const Tensor&, double beta) {
       return beta > 0 ? huber(error, beta) / beta : abs(error);
     }},
    {"mae", Pooling::sum, true,
     [](const Tensor& error, const Tensor&, double) { return abs(error); }},
    {"mse", Pooling::sum, true, squared},
    {"rmse", Pooling::root_mean, true, squared},
    {"mape", Pooling::mean, false,
     [](const Tensor& error, const Tensor& label, double) { return abs(error / (label + 1e-3)); }},
}};

LossTerm property_term(const std::string& name, double beta, const Output& output) {
  const Measure& measure =
      *std::ranges::find_if(kMeasures, [&](const Measure& known) { return known.name == name; });
  const auto score = [measure, beta, output](const Comparison& comparison) -> LossTerm::Scores {
    const Field& field = output.total;
    const Tensor divisor = output.intensive ? Tensor(1.0) : comparison.atoms;
    const Tensor error = comparison.error(field) / divisor;
    const Tensor label = comparison.batch.field(field) / divisor;
    const Tensor spread = slice(comparison.model.spreads().value(), 0, 0, 1);
    const Tensor trained =
        measure.apply(measure.standardised ? error / spread : error, label, beta);
    return {measure.pooling == Pooling::sum ? sum(trained, 1, Axis::keep)
                                            : comparison.mean(field, trained),
            comparison.mean(field, measure.apply(error, label, beta))};
  };
  return {.column = name,
          .labels = {output.total},
          .trained_as = measure.pooling,
          .shown_as = measure.pooling == Pooling::root_mean ? Pooling::root_mean : Pooling::mean,
          .score = score};
}

}  // namespace

void TensorLossSettings::declare(Options& options) {
  options.required("pref", pref, "The weight of the frames' labels.");
  options.required("pref_atomic", pref_atomic, "The weight of the atoms' labels.");
  options.check(pref >= 0 && pref_atomic >= 0, "pref", "and pref_atomic must not be negative");
  options("enable_atomic_weight", enable_atomic_weight,
          "Whether each atom's error is multiplied by `atomic_weight`, in frames that have it.");
}

std::vector<LossTerm> TensorLossSettings::terms(const Output& output) const {
  const Field weights{"atomic_weight", 1, true};
  Transform weigh;
  if (enable_atomic_weight) {
    weigh = [weights](const Comparison& comparison, const Tensor& error) {
      return error * comparison.weights_or_ones(weights);
    };
  }
  LossTerm local =
      squares_term(output.kind, "pref_atomic", {pref_atomic, pref_atomic}, output.per_atom, weigh);
  if (enable_atomic_weight) local.optional_fields = {weights};
  return {local, squares_term(output.kind, "pref", {pref, pref}, output.total)};
}

void DosLossSettings::declare(Options& options) {
  dos.declare(options, "dos", "the density of states");
  cdf.declare(options, "cdf", "its running sum");
  atom_dos.declare(options, "ados", "the atoms' densities of states in `atom_dos`");
  atom_cdf.declare(options, "acdf", "their running sums");
}

std::vector<LossTerm> DosLossSettings::terms(const Output& output) const {
  return {squares_term("dos", "start_pref_ados", atom_dos, output.per_atom),
          squares_term("cdf", "start_pref_acdf", atom_cdf, output.per_atom, running_sums),
          squares_term("dos", "start_pref_dos", dos, output.total),
          squares_term("cdf", "start_pref_cdf", cdf, output.total, running_sums)};
}

void PropertyLossSettings::declare(Options& options) {
  std::vector<std::string> names;
  names.reserve(kMeasures.size());
  for (const Measure& measure : kMeasures) names.emplace_back(measure.name);
  options("loss_func", loss_func, "smooth_mae, mae, mse, rmse or mape.");
  options.check_one_of("loss_func", loss_func, names);
  options("metric", metric, "Which of those the learning curve shows.");
  for (const std::string& name : metric) options.check_one_of("metric", name, names);
  options("beta", beta, "The error below which smooth_mae is quadratic.");
  options.check(beta >= 0, "beta", "must not be negative");
}

std::vector<LossTerm> PropertyLossSettings::terms(const Output& output) const {
  std::vector<LossTerm> terms{property_term(loss_func, beta, output)};
  terms[0].column.clear();
  terms[0].prefactor = {1, 1};
  terms[0].option = "loss_func";
  for (const std::string& name : metric) terms.push_back(property_term(name, beta, output));
  return terms;
}

}  // namespace deepwell
