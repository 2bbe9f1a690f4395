#pragma once

#include <functional>
#include <span>

#include "deepwell/potential/model.h"

namespace deepwell {

/// The weight of a term. It moves from `start` to `limit` as the learning rate falls to zero.
struct Prefactor {
  double start = 0;
  double limit = 0;

  bool is_used() const { return start != 0 || limit != 0; }
  /// As start_pref_`term` and limit_pref_`term`. `what` completes "The weight of".
  void declare(Options& options, const std::string& term, const std::string& what);
};

/// What the terms of a loss are computed from.
struct Comparison {
  Comparison(const Model& model, const Batch& batch, const Tensor& atom_outputs);

  /// The prediction minus the label.
  Tensor error(const Field& label) const { return predicted.at(label) - batch.field(label); }
  /// [frame, 1]: the mean over the columns of values shaped like the label, and over its atoms.
  Tensor mean(const Field& label, const Tensor& values) const;
  /// [atom, 1]: 1 in frames that lack the field.
  Tensor weights_or_ones(const Field& weights) const;

  const Model& model;
  const Batch& batch;
  Observables predicted;
  /// [atom, 1]: 1 for the atoms that count, and 0 for the others.
  Tensor included;
  /// [frame, 1]: how many count, and at least 1.
  Tensor atoms;
};

/// Half the square up to `delta`, and a straight line beyond.
Tensor huber(const Tensor& error, double delta);

/// A part of a loss, a column of lcurve.out, or both. A frame without its labels counts for
/// neither.
struct LossTerm {
  /// How the frames of a batch make one number.
  enum class Pooling : std::uint8_t { mean, root_mean, sum };
  /// Each is [frame, 1].
  struct Scores {
    Tensor trained, shown;
  };

  /// Empty if the term is not shown.
  std::string column;
  Prefactor prefactor;
  /// The option that has asked for it.
  std::string option;
  std::vector<Field> labels;
  /// Read where the data has them.
  std::vector<Field> optional_fields;
  /// Whether it is an error, and not a warning, if no frame has the labels.
  bool is_vital = false;
  Pooling trained_as = Pooling::mean;
  Pooling shown_as = Pooling::root_mean;
  std::function<Scores(const Comparison&)> score;
};

/// The options that `loss.type` chooses.
struct LossSettings {
  virtual ~LossSettings() = default;
  virtual void declare(Options& options) = 0;

  /// The kinds of Output that it fits.
  virtual std::vector<std::string> kinds() const = 0;
  /// Terms with a weight of zero are dropped, unless they have no option.
  virtual std::vector<LossTerm> terms(const Output& output) const = 0;
  /// Whether the root of the loss is a column, `rmse`.
  virtual bool shows_total() const { return false; }

  static Registry<LossSettings>& registry();
};

/// The loss and its terms' errors over some frames.
struct Errors {
  /// The square root of the loss.
  double total;
  /// As Loss::columns() names them. NaN where no frame had the label.
  std::vector<double> columns;
};

/// What the learning curve shows of one task.
struct Report {
  Errors training;
  std::optional<Errors> validation;
};

/// A weighted sum of terms. Each frame counts the same, whatever its size.
class Loss {
 public:
  /// Throws if the loss does not fit the output.
  Loss(const Choice<LossSettings>& settings, const Output& output);

  /// The columns of lcurve.out.
  std::vector<std::string> columns() const;
  /// All that it reads from the frames.
  std::vector<Field> fields() const;
  /// Throws if no frame has a vital label, or any at all, and warns for other labels. It also
  /// reports labels that only some frames have.
  void check_labels(std::span<const System> systems) const;

  struct Traced {
    /// This batch's share of the loss.
    Tensor loss;
    /// The loss, and each column's sum and count. Tallies of batches add up.
    Tensor tally;
  };
  Traced operator()(const Comparison& comparison) const;

  /// `rate_ratio` is the learning rate over its start, and `total_frames` counts the frames of all
  /// batches whose shares are to be added.
  static void feed(Feeds& feeds, double rate_ratio, std::int64_t total_frames);
  std::int64_t tally_size() const { return 1 + 2 * std::ssize(terms_); }
  Errors errors(std::span<const double> tally) const;

 private:
  Choice<LossSettings> settings_;  // The terms refer to them.
  std::vector<LossTerm> terms_;
  /// In alphabetical order, each with its term. The total has none.
  std::map<std::string, std::optional<std::size_t>> columns_;
};

}  // namespace deepwell
