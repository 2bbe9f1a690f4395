#pragma once

#include <fstream>
#include <optional>

#include "deepwell/base/files.h"
#include "deepwell/train/loss.h"

namespace deepwell {

/// lcurve.out, in the layout of DeePMD-kit's PyTorch back end.
class LearningCurve {
 public:
  /// Keeps the lines of an existing file up to `steps_done`. Later ones are from steps that the run
  /// is about to take again.
  LearningCurve(Path path, const std::vector<std::string>& names, bool has_validation,
                std::int64_t steps_done);

  void add(std::int64_t step, const Errors& training, const std::optional<Errors>& validation,
           double learning_rate);

 private:
  Path path_;
  std::ofstream file_;
};

}  // namespace deepwell
