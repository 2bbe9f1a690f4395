#include "deepwell/train/loss.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "deepwell/base/log.h"
#include "deepwell/train/energy_loss.h"
#include "deepwell/train/head_losses.h"
#include "deepwell/train/spin_loss.h"

namespace deepwell {
namespace {

/// How many frames have all of the fields.
std::int64_t count_with(std::span<const System> systems, std::span<const Field> fields) {
  std::int64_t count = 0;
  for (const System& system : systems) {
    count += std::ranges::count_if(system.frames, [&](const Frame& frame) {
      return std::ranges::all_of(fields,
                                 [&](const Field& one) { return frame.find(one.name) != nullptr; });
    });
  }
  return count;
}

/// "the label 'force'", "the labels 'force' and 'atom_pref'"
std::string label_names(std::span<const Field> labels) {
  std::vector<std::string_view> names;
  for (const Field& label : labels) names.emplace_back(label.name);
  return fmt::format("the label{} '{}'", names.size() > 1 ? "s" : "", fmt::join(names, "' and '"));
}

/// A label that seems to be missing is often there under another name.
std::string unread_names(std::span<const System> systems) {
  constexpr std::size_t kShown = 12;
  std::set<std::string_view> names;
  for (const System& system : systems) {
    for (const std::string& name : system.unread) {
      if (names.size() < kShown) names.insert(name);
    }
  }
  return names.empty() ? "" : fmt::format(". The files also hold: {}", fmt::join(names, ", "));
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
  const std::int64_t frames = count_with(systems, {});
  std::vector<std::string> problems;
  bool learns = false;
  for (const LossTerm& term : terms_) {
    if (!term.prefactor.is_used()) continue;
    const std::int64_t labelled = count_with(systems, term.labels);
    if (labelled == 0) {
      problems.push_back(fmt::format("loss.{} asks for it, but no training frame has {}{}",
                                     term.option, label_names(term.labels), unread_names(systems)));
      if (term.is_vital) throw Error("{}", problems.back());
      continue;
    }
    learns = true;
    if (labelled < frames) {
      log_message(term.is_vital ? LogLevel::warning : LogLevel::info,
                  fmt::format("{} of {} training frames lack {}, and do not count for loss.{}{}",
                              frames - labelled, frames, label_names(term.labels), term.option,
                              unread_names(systems)));
    }
    for (const Field& weights : term.optional_fields) {
      if (count_with(systems, {&weights, 1}) == 0)
        log_info("no training frame has '{}', so it is 1 everywhere", weights.name);
    }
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
