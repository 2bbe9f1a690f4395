#pragma once

#include "deepwell/base/files.h"
#include "deepwell/nn/serialization.h"

namespace deepwell::deepmd {

/// DeePMD-kit's serialization of a model, which all its back ends share: nested settings, in which
/// a name stands for each array.
struct Tree {
  Json root;
  State arrays;

  /// The array that a value of the tree names.
  const Array& array(const Json& name) const;
};

/// A .dp file: HDF5, with the settings in an attribute.
Tree read_dp(const Path& path);

/// A .yaml file, in which the arrays are nested lists.
Tree parse_yaml_tree(const std::string& text);

}  // namespace deepwell::deepmd
