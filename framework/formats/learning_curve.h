#pragma once

#include <optional>

#include "deepwell/base/files.h"
#include "deepwell/train/loss.h"

namespace deepwell {

/// lcurve.out, in the layout of DeePMD-kit's PyTorch back end.
class LearningCurve {
 public:
  /// The columns of one task. Its name, if it has one, ends each title.
  struct Section {
    std::vector<std::string> names;
    bool has_validation;
    std::string task;
  };

  /// Keeps the lines of an existing file up to `steps_done`. Later ones are from steps that the run
  /// is about to take again.
  LearningCurve(Path path, const std::vector<Section>& sections, std::int64_t steps_done);

  void add(std::int64_t step, const std::vector<Report>& reports, double learning_rate);
  /// Before a checkpoint, so that a restart finds every line up to it.
  void sync() const { file_.sync(); }

 private:
  GrowingFile file_;
};

}  // namespace deepwell
