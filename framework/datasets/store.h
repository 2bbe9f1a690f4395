#pragma once

#include <memory>
#include <string>
#include <vector>

#include "deepwell/base/files.h"
#include "deepwell/datasets/numeric_array.h"

namespace deepwell::datasets {

/// Arrays that have names.
class NamedArrays {
 public:
  virtual ~NamedArrays() = default;

  /// As the user would write it.
  virtual std::string path() const = 0;
  virtual bool contains(const std::string& name) const = 0;
  virtual NumericArray numbers(const std::string& name) const = 0;
};

/// A folder or an HDF5 group. DeePMD-kit lays out its data alike in both.
class Store : public NamedArrays {
 public:
  struct Entry {
    std::string name;
    bool is_store = false;  // Otherwise a file or a dataset.
  };

  /// The same by whichever links the store was reached.
  virtual std::string identity() const = 0;

  /// In no particular order.
  virtual std::vector<Entry> entries() const = 0;

  virtual std::unique_ptr<Store> open(const std::string& name) const = 0;
  /// The names of types.
  virtual std::vector<std::string> words(const std::string& name) const = 0;
};

/// Its files are .npy arrays if they are named so, and otherwise tables of text.
std::unique_ptr<Store> open_folder(const Path& folder);

/// An empty `group` is the whole file.
std::unique_ptr<Store> open_hdf5(const Path& file, const std::string& group);

}  // namespace deepwell::datasets
