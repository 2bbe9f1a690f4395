#include "deepwell/runtime/fusion.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "deepwell/graph/ops.h"
#include "deepwell/runtime/lowering.h"
#include "deepwell/runtime/min_cut.h"

// Some values have to exist whole: results, sums, and whatever is read other than row by row. These
// anchors fix the sequence of stages, each coming as late as it can. What else is stored from one
// stage to a later one is a choice, which a minimum cut makes for each stage in turn.

namespace deepwell {
namespace {

// Costs for each byte of a value, in units of one addition in the cache.
constexpr std::int64_t kStoreCost = 16;  // Writing it to memory, and reading it back.
constexpr std::int64_t kKeepCost = 6;    // Reading again what is in memory already.
constexpr std::int64_t kMoveCost = 2;
constexpr std::int64_t kFunctionCost = 10;
constexpr std::int64_t kMultiplicationsPerUnit = 3;

/// A symbol's value is not known yet. In the length of a row, it is taken to be this.
constexpr std::int64_t kUsualExtent = 16;

std::int64_t per_row(const Extent& whole, const Extent& rows) {
  const Extent share = whole.divided_by(rows).value_or(1);
  std::int64_t amount = share.factor();
  for (std::size_t left = share.symbols().size(); left > 0; --left) amount *= kUsualExtent;
  return std::min<std::int64_t>(amount, 1 << 24);
}

std::int64_t computing_cost(const Tensor& tensor) {
  if (const auto multiplications = tensor->primitive->multiplications) {
    const std::int64_t depth = per_row(multiplications(tensor.node()), tensor.shape().count());
    return kMoveCost + depth / kMultiplicationsPerUnit;
  }
  for (const Primitive* simple :
       {&op::add, &op::subtract, &op::multiply, &op::negate, &op::select, &op::less, &op::equal}) {
    if (tensor.is(*simple)) return 1;
  }
  for (const Primitive* mover :
       {&op::broadcast, &op::cast, &op::concatenate, &op::gather, &op::slice}) {
    if (tensor.is(*mover)) return kMoveCost;
  }
  return kFunctionCost;
}

class Fuser {
 public:
  Fuser(const Tensors& results, std::int64_t fused_multiplications) {
    describe(results, fused_multiplications);
    const std::vector<Set> deadlines = anchors_by_stage();
    for (int index = 0; index < std::ssize(values_); ++index) {
      if (has_memory_already(values_[index].tensor)) {
        store(index);
      } else if (values_[index].operands.empty()) {
        become_computable(index);
      }
    }
    for (Set due : deadlines) {
      run_urgent();
      std::erase_if(due, [&](int index) { return values_[index].is_stored; });
      if (!due.empty()) run_stage(std::move(due));
    }
  }

  std::vector<std::vector<Member>> stages;

 private:
  using Set = std::set<int>;  // Of values, and so in topological order.
  static constexpr int kWhole = -1;

  struct Use {
    int value;
    bool by_row;
    bool is_local;  // Whether both ends can be in one stage.
  };

  struct Value {
    Tensor tensor;
    RowForm form;
    int rows = kWhole;
    bool is_anchor = false;
    bool is_urgent = false;
    std::vector<Use> operands, users;

    bool is_stored = false;
    int missing = 0;  // Operands that a stage could neither read nor compute.
    int waiting = 0;  // Users that are still to be computed, for the first time or again.

    bool is_needed() const { return !is_stored && (is_anchor || waiting > 0); }
  };

  void describe(const Tensors& results, std::int64_t fused_multiplications) {
    std::unordered_map<const Node*, int> index_of;
    for (const Tensor& tensor : topological_order(results)) {
      if (is_alias(tensor)) continue;
      const int index = static_cast<int>(values_.size());
      index_of[tensor.id()] = index;
      const RowForm form = row_form(tensor, fused_multiplications);
      Value value{tensor, form, form.rows ? number_of(*form.rows) : kWhole};
      value.is_anchor = !form.rows || form.sums;
      for (int position = 0; position < std::ssize(tensor->operands); ++position) {
        Use use{index_of.at(owner(tensor->operands[position]).id()),
                form.reads_by_row(tensor.node(), position), false};
        Value& source = values_[use.value];
        use.is_local = use.by_row && source.rows == value.rows && !source.form.sums &&
                       position != form.addresses;
        source.is_anchor |= !use.is_local;
        source.users.push_back({index, use.by_row, use.is_local});
        ++source.waiting;
        value.operands.push_back(use);
        ++value.missing;
      }
      values_.push_back(std::move(value));
    }
    for (const Tensor& result : results) values_[index_of.at(owner(result).id())].is_anchor = true;
    mark_urgent();
  }

  int number_of(const Extent& rows) {
    auto known = std::ranges::find(rows_, rows);
    if (known == rows_.end()) known = rows_.insert(known, rows);
    return static_cast<int>(known - rows_.begin());
  }

  /// Beside what grows with the input, indices and values of a fixed size are small. They are made
  /// as soon as they can be, so that they hold nothing up, and a weight's gradient can be on its
  /// way to other processes while the run goes on. A sum waits for a stage that has its rows in
  /// hand.
  void mark_urgent() {
    if (std::ranges::all_of(values_, is_fixed, &Value::tensor)) return;
    for (Value& value : values_) {
      const bool is_small = is_fixed(value.tensor) || is_integer(value.tensor.dtype());
      const bool waits = value.form.sums && !rows_[value.rows].is_static();
      value.is_urgent = value.is_anchor && is_small && !waits;
    }
  }

  /// Goes backwards from the results, and puts each node into the last stage over its rows that
  /// its users allow.
  std::vector<Set> anchors_by_stage() const {
    std::vector<Set> anchors;  // The last to run comes first, for now.
    std::vector<int> rows_of_stage;
    std::vector<std::size_t> first_allowed(values_.size(), 0);
    for (int index = static_cast<int>(values_.size()) - 1; index >= 0; --index) {
      const Value& value = values_[index];
      if (has_memory_already(value.tensor)) continue;
      std::size_t stage = value.rows == kWhole ? anchors.size() : first_allowed[index];
      while (stage < anchors.size() && rows_of_stage[stage] != value.rows) ++stage;
      if (stage == anchors.size()) {
        anchors.emplace_back();
        rows_of_stage.push_back(value.rows);
      }
      if (value.is_anchor) anchors[stage].insert(index);
      for (const Use& use : value.operands) {
        first_allowed[use.value] =
            std::max(first_allowed[use.value], stage + (use.is_local ? 0 : 1));
      }
    }
    std::ranges::reverse(anchors);
    return anchors;
  }

  void become_computable(int first) {
    for (std::vector<int> pending{first}; !pending.empty();) {
      const int index = pending.back();
      pending.pop_back();
      const Value& value = values_[index];
      if (value.is_urgent || value.form.sums) invited_[value.rows].insert(index);
      if (value.is_urgent) urgent_.insert(index);
      for (const Use& use : value.users) {
        if (use.is_local && --values_[use.value].missing == 0) pending.push_back(use.value);
      }
    }
  }

  void store(int index) {
    Value& value = values_[index];
    const bool was_needed = value.is_needed();
    value.is_stored = true;
    invited_[value.rows].erase(index);
    urgent_.erase(index);
    for (const Use& use : value.users) {
      if (!use.is_local && --values_[use.value].missing == 0) become_computable(use.value);
    }
    for (std::vector<int> done(was_needed ? 1 : 0, index); !done.empty();) {
      const Value& finished = values_[done.back()];
      done.pop_back();
      for (const Use& use : finished.operands) {
        Value& source = values_[use.value];
        if (--source.waiting == 0 && !source.is_stored && !source.is_anchor)
          done.push_back(use.value);
      }
    }
  }

  void run_urgent() {
    while (!urgent_.empty()) run_stage({*urgent_.begin()});
  }

  void run_stage(Set kept) {
    if (const int rows = values_[*kept.begin()].rows; rows != kWhole) {
      kept.insert(invited_[rows].begin(), invited_[rows].end());
      kept.merge(worth_storing(with_ancestors(kept), rows_[rows]));
    }
    std::vector<Member>& stage = stages.emplace_back();
    for (const int index : with_ancestors(kept)) {
      stage.push_back({values_[index].tensor, values_[index].form});
      if (values_[index].is_anchor) kept.insert(index);
    }
    for (const int index : kept) store(index);
  }

  /// Adds all that is not stored, and that it takes to compute them.
  Set with_ancestors(Set values) const {
    for (std::vector<int> pending(values.begin(), values.end()); !pending.empty();) {
      const Value& value = values_[pending.back()];
      pending.pop_back();
      for (const Use& use : value.operands) {
        if (!values_[use.value].is_stored && values.insert(use.value).second)
          pending.push_back(use.value);
      }
    }
    return values;
  }

  /// Adds the stored values that they read by row.
  Set with_inputs(const Set& values) const {
    Set all = values;
    for (const int index : values) {
      for (const Use& use : values_[index].operands) {
        if (use.by_row) all.insert(use.value);
      }
    }
    return all;
  }

  /// What a stage could go on to compute from the rows that it has in hand for `required`.
  Set within_reach(const Set& required) const {
    const int rows = values_[*required.begin()].rows;
    Set reached = required;
    const Set in_hand = with_inputs(required);
    for (std::vector<int> pending(in_hand.begin(), in_hand.end()); !pending.empty();) {
      const Value& value = values_[pending.back()];
      pending.pop_back();
      for (const Use& use : value.users) {
        const Value& user = values_[use.value];
        if (use.by_row && user.rows == rows && user.missing == 0 && user.is_needed() &&
            reached.insert(use.value).second) {
          pending.push_back(use.value);
        }
      }
    }
    return with_ancestors(reached);
  }

  /// The cheapest values from which later stages can get all that they need of this one's rows.
  /// Each value is two vertices. If the first is on the sink's side, it is computed later, and if
  /// the second is, it is used later. So cutting between the two stores it.
  Set worth_storing(const Set& required, const Extent& rows) const {
    const Set reached = within_reach(required);
    std::map<int, int> vertex_of;
    for (const int index : with_inputs(reached)) {
      if (values_[index].form.sums && !values_[index].is_stored) continue;
      vertex_of.emplace(index, 2 + 2 * static_cast<int>(vertex_of.size()));
    }
    MinCut network(2 + 2 * static_cast<int>(vertex_of.size()));
    for (const auto& [index, made] : vertex_of) {
      const Value& value = values_[index];
      const std::int64_t bytes =
          per_row(value.tensor.shape().count(), rows) * byte_size(value.tensor.dtype());
      const bool is_in_memory = value.is_stored || (value.is_anchor && required.contains(index));
      network.add_edge(made, made + 1,
                       bytes * (is_in_memory || value.is_anchor ? kKeepCost : kStoreCost));
      if (is_in_memory) {
        network.add_edge(MinCut::kSource, made, MinCut::kUncuttable);
      } else {
        if (required.contains(index))
          network.add_edge(MinCut::kSource, made, bytes * computing_cost(value.tensor));
        for (const Use& use : value.operands) {
          if (use.by_row) network.add_edge(vertex_of.at(use.value) + 1, made, MinCut::kUncuttable);
        }
      }
      const auto comes_later = [&](const Use& use) {
        return values_[use.value].is_needed() && !reached.contains(use.value);
      };
      if ((value.is_anchor && !is_in_memory) || std::ranges::any_of(value.users, comes_later))
        network.add_edge(made + 1, MinCut::kSink, MinCut::kUncuttable);
    }

    const std::vector<bool> is_later = network.sink_side();
    Set chosen;
    for (const auto& [index, made] : vertex_of) {
      if (!values_[index].is_stored && !is_later[made] && is_later[made + 1]) chosen.insert(index);
    }
    return chosen;
  }

  std::vector<Value> values_;
  std::vector<Extent> rows_;
  std::map<int, Set> invited_;  // By rows: what joins the next stage over them.
  Set urgent_;                  // What can be computed, and gets a stage at once.
};

}  // namespace

std::vector<std::vector<Member>> fuse(const Tensors& results, std::int64_t fused_multiplications) {
  return Fuser(results, fused_multiplications).stages;
}

}  // namespace deepwell
