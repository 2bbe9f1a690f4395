#pragma once

#include <memory>
#include <string>
#include <vector>

#include "deepwell/base/files.h"
#include "deepwell/datasets/numeric_array.h"

namespace deepwell::datasets {

/// A Store to write to. Names are relative paths, whose folders or groups are made as needed.
class Sink {
 public:
  virtual ~Sink() = default;

  virtual void numbers(const Path& name, const NumericArray& array) = 0;
  virtual void integers(const Path& name, const std::vector<std::int32_t>& values) = 0;
  virtual void words(const Path& name, const std::vector<std::string>& words) = 0;
  /// Something that counts by being there.
  virtual void flag(const Path& name) = 0;
  /// After the last of those.
  virtual void finish() {}
};

/// Arrays become .npy files if they are named so, and otherwise tables of text.
std::unique_ptr<Sink> create_folder(const Path& folder);
std::unique_ptr<Sink> create_hdf5(const Path& file);

}  // namespace deepwell::datasets
