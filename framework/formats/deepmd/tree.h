#pragma once

#include "deepwell/base/files.h"
#include "deepwell/base/function_ref.h"
#include "deepwell/nn/serialization.h"

namespace deepwell::deepmd {

/// DeePMD-kit's serialization of a model, which all its back ends share: nested settings, in which
/// a name stands for each array.
struct Tree {
  Json root;
  State arrays;

  /// The array that a value of the tree names.
  const Array& array(const Json& name) const;

  /// The root, with a replacement for each variable: every value at any depth below a key
  /// "@variables" that is not a list, an object or null.
  Json map_variables(FunctionRef<Json(const Json&)> replace) const;
};

// The writers are atomic, and find the arrays by the names among the variables. Arrays keep their
// dtype both ways, except that 16-bit floats become float32 and narrow integers are widened.

/// A .dp file: HDF5, with the settings in an attribute.
Tree read_dp(const Path& path);
void write_dp(const Path& path, const Tree& tree);

/// A .yaml file, in which the arrays are nested lists.
Tree parse_yaml_tree(const std::string& text);
void write_yaml(const Path& path, const Tree& tree);

}  // namespace deepwell::deepmd
