#pragma once

#include <functional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "deepwell/base/function_ref.h"
#include "deepwell/graph/tensor.h"

namespace deepwell {

/// Rebuilds a graph from the leaves up. `rebuild` gets each node and its rebuilt operands, and
/// returns what takes its place.
Tensors transform(const Tensors& roots, FunctionRef<Tensor(const Tensor&, Tensors)> rebuild);

/// How often each node is an operand or a root.
class Uses {
 public:
  void add(const Tensor& tensor, int count = 1) { counts_[tensor.id()] += count; }
  int of(const Tensor& tensor) const;
  /// Whether a rule may absorb the node into its user without computing it twice.
  bool once(const Tensor& tensor) const { return of(tensor) == 1; }

 private:
  std::unordered_map<const Node*, int> counts_;
};

/// An identity between graphs. It never edits a node: it returns an equal value of the same type,
/// or an undefined tensor where it does not apply.
struct Rule {
  std::string name;
  /// The operation that it is tried on. Null means all.
  const Primitive* root;
  std::function<Tensor(const Tensor&, const Uses&)> replace;
};

using Rules = std::vector<Rule>;

/// For each node of a graph, the node that stands for it after an edit, if one does.
using Successors = std::unordered_map<const Node*, Tensor>;

/// Applies the rules and merges equal nodes until nothing changes. Throws if they never settle.
Tensors rewrite(const Tensors& roots, const Rules& rules, Successors* successors = nullptr);

/// While one lives, it counts the rules that apply on this thread.
class RuleLog {
 public:
  RuleLog();
  RuleLog(const RuleLog&) = delete;
  RuleLog& operator=(const RuleLog&) = delete;
  ~RuleLog();

  std::map<std::string, std::int64_t> counts;

 private:
  RuleLog* outer_;
};

/// Rules that remove work. They hold for every input, infinities and NaN included, up to the
/// order of additions and the sign of zero.
const Rules& simplifications();

}  // namespace deepwell
