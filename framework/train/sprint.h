#pragma once

#include <optional>

#include "deepwell/train/averages.h"
#include "deepwell/train/strategy.h"

namespace deepwell {

/// Takes many steps before it looks at any, so that a device never waits for the host.
///
/// A step that is checked has to be waited for: its tables may be too coarse, or its loss not
/// finite. Both are rare. So a sprint keeps a copy of all that steps change, leaves a record of
/// each step on the device, and reads them all at its end. Every process makes every call.
class Sprint {
 public:
  /// A request to stop is heard only between sprints.
  static constexpr std::int64_t kMostSteps = 100;

  /// `average` may be null.
  Sprint(Learner& learner, WeightAverage* average, Exchange& exchange);

  /// Takes the steps, and updates the average after each. If one of them is not to be trusted, it
  /// puts everything back and returns nothing: the caller then takes them one by one.
  std::optional<Strategy::Advance> attempt(const std::vector<StepPlan>& plans);
  /// After that, makes the tables fine enough for another attempt to succeed.
  void keep_margins();

 private:
  struct Kept {
    Array live, copy;
  };

  Learner& learner_;
  WeightAverage* average_;
  Exchange& exchange_;
  std::vector<Kept> kept_;
  std::int64_t record_size_ = 0;
  /// [task], of the last attempt.
  std::vector<double> table_errors_;
  std::vector<TabulatingProgram::State> tables_;
};

}  // namespace deepwell
