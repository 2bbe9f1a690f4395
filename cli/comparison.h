#pragma once

#include "deepwell/base/function_ref.h"
#include "deepwell/cli/test_reports.h"
#include "deepwell/potential/evaluator.h"

namespace deepwell::cli {

/// Calls use(index, prediction) for each frame, with few predictions in memory at a time.
void for_each_prediction(Evaluator& evaluator, std::span<const Frame> frames,
                         FunctionRef<void(std::size_t, const Prediction&)> use);

struct ErrorSums {
  double absolute = 0, squared = 0, count = 0;

  void add(double error, double weight = 1);
  double mae() const { return absolute / count; }
  double rmse() const;
};

/// One quantity of one frame, without the atoms that do not count.
struct Compared {
  std::size_t quantity;  // A position in TestReport::quantities.
  std::size_t frame;
  /// [row, width]. The label is empty if the frame has none.
  std::vector<double> label, prediction;
  /// What both are to be multiplied by.
  double scale;
  /// [row]: how much its errors count. Empty if they do not.
  std::vector<double> weights;
  /// [row], for a quantity of atoms.
  std::vector<std::int32_t> types;

  /// Calls use(row, label, prediction, weight) for each number whose error counts, scaled.
  void for_each(FunctionRef<void(std::size_t, double, double, double)> use) const;
};

/// Sets a model's predictions beside the labels.
class Comparer {
 public:
  Comparer(const Model& model, bool atomic);

  const TestReport& report() const { return report_; }
  /// All that it reads from the frames.
  std::vector<Field> fields() const;
  void compare(std::span<const Frame> frames, FunctionRef<void(const Compared&)> use);

 private:
  bool counts(const Quantity& quantity, std::int32_t type) const;
  std::vector<double> counted(const Quantity& quantity, const Frame& frame, const Field& field,
                              const std::vector<double>* values) const;

  const Model& model_;
  std::vector<double> virtual_scales_;
  TestReport report_;
  Evaluator evaluator_;
};

}  // namespace deepwell::cli
