#pragma once

#include <map>

#include "deepwell/base/files.h"
#include "deepwell/formats/model_file.h"

namespace deepwell {

/// The checkpoints of a run. For the prefix model.ckpt they are model.ckpt-STEP.dw; model.ckpt.dw
/// is the newest under a fixed name, and a file `checkpoint`, beside them and in the working
/// directory, holds that name.
class Checkpoints {
 public:
  /// Keeps the last `keep`, or all if that is not positive. The numbered files go into `folder`, if
  /// one is given. Another suffix changes only the names.
  Checkpoints(Path prefix, std::int64_t keep, const Path& folder = {}, std::string suffix = ".dw");

  /// Those of the same run's averaged weights: model_ema.ckpt for model.ckpt. `checkpoint` never
  /// names them.
  Checkpoints of_average(std::int64_t keep) const;

  /// What a run has to lock. The numbered files are there once, without a number.
  std::vector<Path> names() const;

  /// Returns the path of the numbered file. The folders must exist.
  Path save(std::int64_t step, std::span<const Head> heads, const State& training) const;

  /// The files that exist, numbered or not.
  std::vector<Path> files() const;
  /// Whether that is one of them, or a copy of one.
  bool include(const Path& file) const;

 private:
  std::map<std::int64_t, Path> numbered() const;
  Path unnumbered_file() const { return folder_ / newest().filename(); }
  Path numbered_file(std::int64_t step) const;
  std::vector<Path> pointers() const;
  Path newest() const { return prefix_.string() + suffix_; }

  Path prefix_;
  std::int64_t keep_;
  Path folder_;  // Of the numbered files. Empty for the working directory.
  std::string suffix_;
  bool has_pointer_ = true;
};

/// Runs `read`. If that fails because `file` is a damaged checkpoint, the message also names the
/// last intact one before it, which is looked for in `folder`, or else beside it.
void naming_previous(const Path& file, FunctionRef<void()> read, const Path& folder = {});

/// The file that a user means: the path itself, the path with a model's suffix added, or, for a
/// folder, its newest checkpoint.
Path find_model(const Path& path);

}  // namespace deepwell
