#include "deepwell/train/loss.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "deepwell/base/log.h"
#include "deepwell/train/energy_loss.h"
#include "deepwell/train/head_losses.h"
#include "deepwell/train/spin_loss.h"

namespace deepwell {
namespace {

bool any_frame_has(std::span<const System> systems, const Field& label) {
  return std::ranges::any_of(systems, [&](const System& system) {
    return std::ranges::any_of(
        system.frames, [&](const Frame& frame) { return frame.find(label.name) != nullptr; });
  });
}

void check_fit(const Choice<LossSettings>& settings, const Output& output) {
  if (std::ranges::count(settings->kinds(), output.kind) > 0) return;
  std::vector<std::string> fitting = LossSettings::registry().names();
  std::erase_if(fitting, [&](const std::string& name) {
    return std::ranges::count(Choice<LossSettings>(name)->kinds(), output.kind) == 0;
  });
  throw Error("loss.type is '{}', which does not fit a {} model; that needs '{}'", settings.type(),
              output.kind, fmt::join(fitting, "' or '"));
}

/// A batch's share of a term, from the sum of its frames' scores.
Tensor pooled(LossTerm::Pooling pooling, const Tensor& total, const Batch& batch) {
  if (pooling == LossTerm::Pooling::sum) return total;
  const Tensor total_frames = input("total_frames", DType::float64, {});
  if (pooling == LossTerm::Pooling::mean) return total / total_frames;
  // The floor keeps the derivative of a perfect fit finite.
  return sqrt(maximum(total * extent_value(batch.frames), 1e-200)) / total_frames;
}

}  // namespace

Registry<LossSettings>& LossSettings::registry() {
  static auto registry = Registry<LossSettings>()
                             .add<EnergyLossSettings>("ener")
                             .add<SpinLossSettings>("ener_spin")
                             .add<TensorLossSettings>("tensor")
                             .add<DosLossSettings>("dos")
                             .add<PropertyLossSettings>("property");
  return registry;
}

void Prefactor::declare(Options& options, const std::string& term, const std::string& what) {
  options("start_pref_" + term, start, "The weight of " + what + ", at start_lr.");
  options("limit_pref_" + term, limit, "The same, as the learning rate tends to 0.");
  options.check(start >= 0 && limit >= 0, "start_pref_" + term,
                "and its limit must not be negative");
}

Comparison::Comparison(const Model& model, const Batch& batch, const Tensor& atom_outputs)
    : model(model),
      batch(batch),
      predicted(model.observe(batch, atom_outputs)),
      included(model.included_atoms(batch)),
      atoms(model.atom_counts(batch)) {}

Tensor Comparison::mean(const Field& label, const Tensor& values) const {
  const Tensor by_row = sum(values, 1, Axis::keep) / values.extent(1).value();
  return label.per_atom ? batch.per_frame(included * by_row) / atoms : by_row;
}

Tensor Comparison::weights_or_ones(const Field& weights) const {
  return ModelInput{weights, std::vector{1.0}}(batch);
}

Tensor huber(const Tensor& error, double delta) {
  return select(abs(error) > delta, delta * (abs(error) - delta / 2), square(error) / 2);
}

Loss::Loss(const Choice<LossSettings>& settings, const Output& output) : settings_(settings) {
  check_fit(settings, output);
  terms_ = settings->terms(output);
  const auto is_trained = [](const LossTerm& term) { return term.prefactor.is_used(); };
  std::erase_if(terms_,
                [&](const LossTerm& term) { return !is_trained(term) && !term.option.empty(); });
  if (std::ranges::none_of(terms_, is_trained)) {
    throw Error("all weights of the loss are 0, so nothing would be learned");
  }
  if (settings->shows_total()) columns_["rmse"] = std::nullopt;
  for (std::size_t term = 0; term < terms_.size(); ++term) {
    if (!terms_[term].column.empty()) columns_[terms_[term].column] = term;
  }
}

std::vector<std::string> Loss::columns() const {
  std::vector<std::string> names;
  names.reserve(columns_.size());
  for (const auto& [name, term] : columns_) names.push_back(name);
  return names;
}

std::vector<Field> Loss::fields() const {
  std::vector<Field> fields;
  for (const LossTerm& term : terms_) {
    for (const auto* list : {&term.labels, &term.optional_fields}) {
      for (const Field& field : *list) {
        if (std::ranges::count(fields, field.name, &Field::name) == 0) fields.push_back(field);
      }
    }
  }
  return fields;
}

void Loss::check_labels(std::span<const System> systems) const {
  std::vector<std::string> problems;
  bool learns = false;
  for (const LossTerm& term : terms_) {
    if (!term.prefactor.is_used()) continue;
    const auto missing = std::ranges::find_if(
        term.labels, [&](const Field& label) { return !any_frame_has(systems, label); });
    if (missing == term.labels.end()) {
      learns = true;
      continue;
    }
    problems.push_back(fmt::format("loss.{} asks for it, but no training frame has the label '{}'",
                                   term.option, missing->name));
    if (term.is_vital) throw Error("{}", problems.back());
  }
  if (!learns) throw Error("{}", problems.front());
  for (const std::string& problem : problems) log_warning("{}", problem);
}

Loss::Traced Loss::operator()(const Comparison& comparison) const {
  const Batch& batch = comparison.batch;
  const Tensor rate_ratio = input("rate_ratio", DType::float64, {});
  Tensor loss = 0.0;
  Tensors tally;
  for (const LossTerm& term : terms_) {
    Tensor labelled = 1.0;
    for (const Field& label : term.labels) labelled = labelled * column(batch.has(label));
    const auto [trained, shown] = term.score(comparison);
    tally.push_back(sum(labelled * shown, 0));
    tally.push_back(sum(labelled, 0));
    if (!term.prefactor.is_used()) continue;

    // DeePMD-kit computes the factors of the terms in float32, which shows in the eighth digit.
    const auto [start, limit] = term.prefactor;
    loss = loss + cast(limit + (start - limit) * rate_ratio, DType::float32) *
                      pooled(term.trained_as, sum(labelled * trained), batch);
  }
  tally.insert(tally.begin(), column(loss));
  return {loss, concatenate(tally, 0)};
}

void Loss::feed(Feeds& feeds, double rate_ratio, std::int64_t total_frames) {
  feeds.reset<double>("rate_ratio", {})[0] = rate_ratio;
  feeds.reset<double>("total_frames", {})[0] = static_cast<double>(total_frames);
}

Errors Loss::errors(std::span<const double> tally) const {
  const auto error_of = [&](std::size_t term) {
    const double count = tally[2 * term + 2];
    if (count == 0) return std::numeric_limits<double>::quiet_NaN();
    const double mean = tally[2 * term + 1] / count;
    return terms_[term].shown_as == LossTerm::Pooling::root_mean ? std::sqrt(mean) : mean;
  };
  Errors errors{std::sqrt(tally[0]), {}};
  errors.columns.reserve(columns_.size());
  for (const auto& [name, term] : columns_) {
    errors.columns.push_back(term ? error_of(*term) : errors.total);
  }
  return errors;
}

}  // namespace deepwell
