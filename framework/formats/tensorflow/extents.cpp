#include "deepwell/tensorflow/extents.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "deepwell/base/allowance.h"
#include "deepwell/base/error.h"
#include "deepwell/graph/ops.h"
#include "deepwell/runtime/footprint.h"

namespace deepwell::tensorflow {
namespace {

/// Below this, a double holds every integer, and so does an int32.
constexpr double kLargestTerm = 0x1p31;

bool is_short_list(const Tensor& tensor) {
  constexpr std::int64_t kLongest = 256;
  const Extent count = tensor.shape().count();
  return tensor.rank() <= 1 && count.is_static() && count.value() <= kLongest;
}

}  // namespace

Extent Extents::symbol(const std::string& name) const {
  Extent extent = Extent::symbol(name);
  for (const auto& [symbol, value] : equalities_) extent = extent.substituted(symbol, value);
  return extent;
}

Extent Extents::extent_of(const Tensor& scalar, const std::string& name) {
  if (!is_integer(scalar.dtype()) || scalar.shape().count() != 1) {
    throw Error("a length is one integer, not {}", scalar.type());
  }
  const Terms& terms = terms_of(scalar);
  if (!terms.empty() && std::holds_alternative<Extent>(terms[0])) return std::get<Extent>(terms[0]);
  if (const std::optional<Array> value = value_of(scalar)) {
    return value->converted(DType::int64).as<std::int64_t>()[0];
  }
  return derived_.emplace_back(symbol(name), scalar).extent;
}

std::optional<Array> Extents::value_of(const Tensor& tensor) {
  if (tensor.is(op::constant)) return stored_array(tensor);
  std::vector<double> numbers;
  for (const Term& term : terms_of(tensor)) {
    if (const auto* number = std::get_if<double>(&term)) numbers.push_back(*number);
  }
  if (is_integer(tensor.dtype()) && tensor.shape().count() == std::ssize(numbers)) {
    return Array(tensor.shape().dims(), numbers).converted(tensor.dtype());
  }
  std::optional<ArrayAccount>
      on_the_caller;  // What follows from its inputs is not the file's cost.
  for (const Tensor& node : topological_order({&tensor, 1})) {
    if (node.is(op::input) && !on_the_caller) on_the_caller.emplace(nullptr);
    const auto is_static = [](const Extent& extent) { return extent.is_static(); };
    if (!std::ranges::all_of(node.shape(), is_static) ||
        (node.is(op::input) && !known_.inputs.contains(node->get<std::string>("name")))) {
      return std::nullopt;
    }
  }
  return run_within_memory({tensor}, known_)[0];
}

void Extents::equate(const Extent& a, const Extent& b) {
  if (a == b) return;
  if (a.is_static() && b.is_static()) throw Error("the lengths {} and {} must be equal", a, b);
  for (const auto& [one, other] : {std::pair(a, b), std::pair(b, a)}) {
    for (const std::string& name : one.symbols()) {
      const std::optional<Extent> value = other.divided_by(*one.divided_by(Extent::symbol(name)));
      if (value && std::ranges::count(value->symbols(), name) == 0) throw Equality{name, *value};
    }
  }
  // 3 n = 2 m: then n is twice some other length.
  const auto factor_of = [](const Extent& extent) {
    Bindings ones;
    for (const std::string& name : extent.symbols()) ones[name] = 1;
    return extent.value(ones);
  };
  const std::int64_t lacking =
      factor_of(b) / std::max<std::int64_t>(1, std::gcd(factor_of(a), factor_of(b)));
  if (a.symbols().size() == 1 && !b.is_static() && lacking > 1) {
    const std::string name = a.symbols()[0];
    throw Equality{name, Extent::symbol(fmt::format("{}/{}", name, lacking)) * lacking};
  }
  throw Error("the lengths {} and {} must be equal, which only values for the inputs can show", a,
              b);
}

const Extents::Terms& Extents::terms_of(const Tensor& tensor) {
  const auto is_done = [&](const Tensor& node) {
    return terms_.contains(node.id()) || !is_short_list(node);
  };
  for (const Tensor& node : topological_order({&tensor, 1}, is_done)) {
    Terms terms = interpret(node);
    terms.resize(node.shape().count().value());
    for (Term& term : terms) {
      const auto* number = std::get_if<double>(&term);
      // Narrower floats round in another way.
      const bool is_exact = is_integer(node.dtype()) || node.dtype() == DType::float64;
      if (!is_exact || (number != nullptr && !(std::abs(*number) < kLargestTerm))) term = {};
    }
    terms_[node.id()] = {node, std::move(terms)};
  }
  return terms_.try_emplace(tensor.id(), tensor, Terms()).first->second.second;
}

Extents::Terms Extents::interpret(const Tensor& tensor) const {
  const auto numbers = [](const Array& array) {
    const std::vector<double> values = array.to_vector();
    return Terms(values.begin(), values.end());
  };
  if (tensor.is(op::constant)) return numbers(stored_array(tensor));
  if (tensor.is(op::extent_value)) return {tensor->operands[0].extent(0)};
  if (tensor.is(op::input)) {
    const auto fed = known_.inputs.find(tensor->get<std::string>("name"));
    return fed == known_.inputs.end() ? Terms() : numbers(fed->second);
  }

  std::vector<Terms> operands;
  for (const Tensor& operand : tensor->operands) {
    if (!is_short_list(operand)) return {};
    operands.push_back(terms_.at(operand.id()).second);
  }
  Terms terms;
  if (tensor.is(op::reshape) || tensor.is(op::concatenate)) {
    for (const Terms& part : operands) terms.insert(terms.end(), part.begin(), part.end());
  } else if (tensor.is(op::slice)) {
    terms.assign(operands[0].begin() + tensor->get("begin"),
                 operands[0].begin() + tensor->get("end"));
  } else if (tensor.is(op::gather)) {
    for (const Term& entry : operands[1]) {
      const auto* at = std::get_if<double>(&entry);
      if (at == nullptr || *at < 0 || *at >= static_cast<double>(operands[0].size())) return {};
      terms.push_back(operands[0][static_cast<std::size_t>(*at)]);
    }
  } else if (tensor.is(op::broadcast) || tensor->primitive->elementwise) {
    const Terms& a = operands.front();
    const Terms& b = operands.back();
    for (std::size_t at = 0; std::cmp_less(at, tensor.shape().count().value()); ++at) {
      terms.push_back(combine(tensor, a[at % a.size()], b[at % b.size()]));
    }
  }
  return terms;
}

Extents::Term Extents::combine(const Tensor& result, const Term& a, const Term& b) {
  if (a.index() == 0 || b.index() == 0) return {};
  const auto* x = std::get_if<double>(&a);
  const auto* y = std::get_if<double>(&b);
  if (result.is(op::broadcast)) return a;
  if (result.is(op::cast)) return x != nullptr && is_integer(result.dtype()) ? std::trunc(*x) : a;
  if (result.is(op::floor)) return x != nullptr ? std::floor(*x) : a;
  if (x != nullptr && y != nullptr) {
    if (result.is(op::add)) return *x + *y;
    if (result.is(op::subtract)) return *x - *y;
    if (result.is(op::multiply)) return *x * *y;
    if (result.is(op::divide)) return *x / *y;
    return {};
  }

  const auto as_extent = [](const Term& term) -> std::optional<Extent> {
    const auto* number = std::get_if<double>(&term);
    if (number == nullptr) return std::get<Extent>(term);
    if (*number < 0 || *number != std::floor(*number)) return std::nullopt;
    return static_cast<std::int64_t>(*number);
  };
  const std::optional<Extent> left = as_extent(a);
  const std::optional<Extent> right = as_extent(b);
  if (!left || !right) return {};
  std::optional<Extent> value;
  if (result.is(op::multiply)) value = *left * *right;
  if (result.is(op::divide)) value = left->divided_by(*right);
  if (result.is(op::add) && (left == 0 || right == 0)) value = left == 0 ? right : left;
  if (result.is(op::subtract) && (right == 0 || left == right)) value = right == 0 ? *left : 0;
  if (!value) return {};
  return value->is_static() ? Term(static_cast<double>(value->value())) : Term(*value);
}

std::vector<Array> run_within_memory(const Tensors& outputs, const Feeds& feeds) {
  Program program(outputs, {}, cpu_backend());
  const std::int64_t needed = planned_memory(program.schedule(), feeds.extents).total();
  const std::int64_t present = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  if (needed > present) {
    throw Error("the graph needs {} MB of memory, and this machine has {}", needed >> 20,
                present >> 20);
  }
  return program.run(feeds);
}

}  // namespace deepwell::tensorflow
