#pragma once

#include <functional>
#include <span>

#include "deepwell/graph/tensor.h"

namespace deepwell {

/// A linear map on rows that the caller's own code applies in the middle of a run, such as an
/// exchange with other processes. Its derivative is its transpose, so any order follows. It must
/// outlive the graphs and programs that use it.
class HostMap {
 public:
  /// Changes [row, width] numbers in place. It is called on the thread that runs the program, and
  /// not at all if there are no numbers.
  using Function = std::function<void(std::span<double> rows, std::int64_t width)>;

  HostMap(Function map, Function transpose);
  HostMap(const HostMap&) = delete;
  HostMap& operator=(const HostMap&) = delete;
  ~HostMap() = default;

  /// For float64 [row, ...].
  Tensor operator()(const Tensor& rows) const { return apply(map_, {rows}); }

  /// What a back end has to call for the node. Null unless it is of a HostMap.
  static const Function* function_of(const Node& node);

 private:
  struct Direction : Primitive {
    Function function;
    const Direction* opposite;
  };

  static Tensor pull_back(const Tensor& result, const Tensor& gradient, int operand);

  Direction map_, transpose_;
};

}  // namespace deepwell
