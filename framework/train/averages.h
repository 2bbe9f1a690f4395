#pragma once

#include "deepwell/nn/module.h"
#include "deepwell/runtime/program.h"
#include "deepwell/train/loss.h"

// What a run averages over its steps.

namespace deepwell {

/// An exponential moving average of parameters, which starts at their present values.
class WeightAverage {
 public:
  WeightAverage(const std::vector<NamedVariable>& parameters, double decay);

  void update() { update_.run(); }

  /// Calls `action` while the parameters hold their averages.
  void apply_during(FunctionRef<void()> action);

  /// The averages, by the parameters' paths. These are its own arrays.
  const State& state() const { return averages_; }

 private:
  std::vector<Update> start(double decay);
  void swap();

  std::vector<NamedVariable> parameters_;
  State averages_;
  Program update_;
};

/// The mean of errors over steps. A step without a term's label does not count for that term.
class ErrorAverage {
 public:
  explicit ErrorAverage(std::int64_t columns) : sums_(DType::float64, {1 + columns, 2}) {}

  void add(const Errors& errors);
  /// The mean of what was added since the last call.
  Errors take();

  /// [1 + column, 2]: sums and counts, first of the total. It is its own array.
  const Array& state() const { return sums_; }

 private:
  Array sums_;
};

}  // namespace deepwell
