#include "deepwell/graph/rewrite.h"

#include <algorithm>
#include <string_view>
#include <unordered_set>
#include <utility>

#include "deepwell/base/error.h"
#include "deepwell/graph/leaves.h"
#include "deepwell/graph/scope.h"

namespace deepwell {
namespace {

thread_local RuleLog* rule_log = nullptr;

bool same_attribute(const Attribute& a, const Attribute& b) {
  if (a.index() != b.index()) return false;
  const auto compare = [&]<class T>(const T& value) {
    if constexpr (std::same_as<T, Array>) {
      return identical(value, std::get<T>(b));
    } else {
      return value == std::get<T>(b);
    }
  };
  return std::visit(compare, a);
}

/// Hash and equality by what a node computes, given that its operands are merged already.
struct ByStructure {
  std::size_t operator()(const Tensor& tensor) const {
    if (tensor.is(op::variable)) return std::hash<const Node*>()(tensor.id());
    std::size_t hash = std::hash<const Primitive*>()(tensor->primitive);
    if (tensor.is(op::constant)) {
      const std::span<const std::byte> bytes = stored_array(tensor).read_bytes();
      hash ^= std::hash<std::string_view>()(
          {reinterpret_cast<const char*>(bytes.data()), std::min<std::size_t>(bytes.size(), 64)});
    }
    for (const Tensor& operand : tensor->operands) {
      hash = 31 * hash + std::hash<const Node*>()(operand.id());
    }
    return hash;
  }

  bool operator()(const Tensor& a, const Tensor& b) const {
    if (a.is(op::variable)) return a.id() == b.id();
    const auto same_entry = [](const auto& left, const auto& right) {
      return left.first == right.first && same_attribute(left.second, right.second);
    };
    return a->primitive == b->primitive &&
           std::ranges::equal(a->operands, b->operands, {}, &Tensor::id, &Tensor::id) &&
           std::ranges::equal(a->attributes, b->attributes, same_entry);
  }
};

using Rebuild = FunctionRef<Tensor(const Tensor&, Tensors)>;

Tensors look_up(const Tensors& originals, const Successors& successors) {
  Tensors found;
  for (const Tensor& original : originals) found.push_back(successors.at(original.id()));
  return found;
}

Successors rebuild_all(const Tensors& roots, Rebuild rebuild) {
  Successors rebuilt;
  for (const Tensor& tensor : topological_order(roots)) {
    const Scope scope(tensor.node());
    rebuilt.emplace(tensor.id(), rebuild(tensor, look_up(tensor->operands, rebuilt)));
  }
  return rebuilt;
}

class Rewriter {
 public:
  Rewriter(const Tensors& roots, Successors* successors) : roots_(roots), successors_(successors) {
    if (successors_ == nullptr) return;
    for (const Tensor& tensor : topological_order(roots)) (*successors_)[tensor.id()] = tensor;
  }

  const Tensors& roots() const { return roots_; }

  void merge_equal_nodes() {
    std::unordered_set<Tensor, ByStructure, ByStructure> known;
    advance([&](const Tensor& tensor, Tensors operands) {
      return *known.insert(with_operands(tensor, std::move(operands))).first;
    });
  }

  /// Tries the rules once on each node. Returns the last one that applied, or null.
  const Rule* sweep(const Rules& rules) {
    Uses before;
    for (const Tensor& root : roots_) before.add(root);
    for (const Tensor& tensor : topological_order(roots_)) {
      for (const Tensor& operand : tensor->operands) before.add(operand);
    }

    Uses uses;
    const Rule* applied = nullptr;
    advance([&](const Tensor& original, Tensors operands) {
      Tensor tensor = with_operands(original, std::move(operands));
      for (const Rule& rule : rules) {
        if (rule.root != nullptr && !tensor.is(*rule.root)) continue;
        const Tensor replacement = rule.replace(tensor, uses);
        if (!replacement.defined() || replacement.id() == tensor.id()) continue;
        if (replacement.type() != tensor.type()) {
          throw Error("rule '{}' replaced {} by {}", rule.name, tensor, replacement);
        }
        tensor = replacement;
        applied = &rule;
        if (rule_log != nullptr) ++rule_log->counts[rule.name];
        break;
      }
      uses.add(tensor, before.of(original));
      return tensor;
    });
    return applied;
  }

 private:
  void advance(Rebuild rebuild) {
    const Successors step = rebuild_all(roots_, rebuild);
    if (successors_ != nullptr) {
      std::erase_if(*successors_,
                    [&](const auto& entry) { return !step.contains(entry.second.id()); });
      for (auto& [original, current] : *successors_) current = step.at(current.id());
    }
    roots_ = look_up(roots_, step);
  }

  Tensors roots_;
  Successors* successors_;
};

}  // namespace

Tensors transform(const Tensors& roots, Rebuild rebuild) {
  return look_up(roots, rebuild_all(roots, rebuild));
}

RuleLog::RuleLog() : outer_(std::exchange(rule_log, this)) {}

RuleLog::~RuleLog() { rule_log = outer_; }

int Uses::of(const Tensor& tensor) const {
  const auto entry = counts_.find(tensor.id());
  return entry == counts_.end() ? 0 : entry->second;
}

Tensors rewrite(const Tensors& roots, const Rules& rules, Successors* successors) {
  constexpr int kMaxSweeps = 200;
  Rewriter rewriter(roots, successors);
  for (int sweeps = 1;; ++sweeps) {
    rewriter.merge_equal_nodes();
    const Rule* applied = rewriter.sweep(rules);
    if (applied == nullptr) return rewriter.roots();
    if (sweeps == kMaxSweeps) {
      throw Error("rewriting does not settle: rule '{}' still applies after {} sweeps",
                  applied->name, sweeps);
    }
  }
}

}  // namespace deepwell
