#pragma once

#include "deepwell/graph/leaves.h"
#include "deepwell/nn/module.h"
#include "deepwell/runtime/program.h"

namespace deepwell {

/// A stretch of an array's elements.
struct Stretch {
  std::int64_t begin = 0, end = 0;

  std::int64_t size() const { return end - begin; }
  /// It is flat, unless it is all of the array.
  Array of(const Array& array) const {
    return size() == array.size() ? array : array.view({size()}, begin);
  }
};

/// A parameter, and the gradient that it is to follow.
struct Trained {
  std::string path;
  Dims dims;
  /// The elements that this process moves, which may be none. The tensors hold only those.
  Stretch own;
  Tensor weight;
  Tensor gradient;
};

/// One step of an optimizer, as its rules write it in tensor code.
struct OptimizerStep {
  /// A variable that lasts from step to step. The whole array is saved under that name, and the
  /// variable is the stretch that this process keeps current.
  Tensor remember(const std::string& name, Array initial, Stretch own) {
    owned[name] = own;
    return variable(own.of(state[name] = std::move(initial)));
  }
  /// The same, for a stretch that has these dims.
  Tensor remember(const std::string& name, Array initial, Stretch own, const Dims& dims) {
    return variable(stored_array(remember(name, std::move(initial), own)).view(dims));
  }
  /// The same, starting as zeros like the parameter.
  Tensor moment(const std::string& name, const Trained& parameter) {
    return remember(name + "." + parameter.path, Array(parameter.weight.dtype(), parameter.dims),
                    parameter.own);
  }

  State state;
  std::map<std::string, Stretch> owned;
  std::vector<Update> updates;
  /// Made after some steps only.
  std::vector<Update> renewals;
};

/// The last name in a parameter's path, numbers aside, in lower case.
std::string last_name(const std::string& path);

/// Whether the parameter is no matrix, whatever its shape: its last name is `b` or `timestep`, has
/// `bias` in it or starts with `adam_`.
bool holds_vectors(const std::string& path);

}  // namespace deepwell
