#include "deepwell/runtime/program.h"

#include <algorithm>

#include "deepwell/base/error.h"
#include "deepwell/graph/ops.h"

namespace deepwell {
namespace {

constexpr std::int64_t kUnbound = -1;

const std::string& input_name(const Tensor& input) { return input->get<std::string>("name"); }

Tensors with_update_values(Tensors outputs, const std::vector<Update>& updates) {
  for (const auto& [variable, value] : updates) {
    if (!variable.is(op::variable) || variable.shape() != value.shape()) {
      throw Error("cannot update {} with {}", variable, value);
    }
    outputs.push_back(cast(value, variable.dtype()));
  }
  return outputs;
}

/// Counts a multiplication in a product as 1, and making an element of any tensor as 8.
std::vector<std::pair<Extent, double>> cost_polynomial(const Schedule& schedule) {
  std::vector<std::pair<Extent, double>> terms;
  const auto add = [&](const Extent& amount, double weight) {
    if (amount == 0) return;
    const Extent symbols = *amount.divided_by(amount.factor());
    auto term = std::ranges::find(terms, symbols, &std::pair<Extent, double>::first);
    if (term == terms.end()) term = terms.insert(term, {symbols, 0});
    term->second += weight * static_cast<double>(amount.factor());
  };
  for (const Stage& stage : schedule.stages) {
    for (const Instruction& instruction : stage.instructions) {
      const Node& node = instruction.tensor.node();
      add(node.type.shape.count(), 8);
      if (node.primitive->multiplications) add(node.primitive->multiplications(node), 1);
    }
  }
  return terms;
}

}  // namespace

Array& Feeds::reset(std::string_view name, DType dtype, const Dims& dims) {
  auto entry = inputs.find(name);
  if (entry == inputs.end()) entry = inputs.emplace(name, Array()).first;
  entry->second.reset(dtype, dims);
  return entry->second;
}

Program::Program(const Tensors& outputs, const std::vector<Update>& updates, const Backend& backend)
    : backend_(&backend),
      schedule_(
          make_schedule(with_update_values(outputs, updates), backend.fused_multiplications())),
      cost_(cost_polynomial(schedule_)) {
  for (const Tensor& tensor : topological_order(with_update_values(outputs, updates))) {
    if (tensor.is(op::input)) declared_inputs_.push_back(tensor);
  }
  for (const Buffer& buffer : schedule_.buffers) {
    for (const Extent& extent : buffer.tensor.shape()) {
      for (const std::string& symbol : extent.symbols()) bindings_[symbol] = kUnbound;
    }
  }
  finished_by_.resize(schedule_.stages.size());
  std::vector<Buffer*> result_buffers(schedule_.results.size());
  for (Buffer& buffer : schedule_.buffers) {
    if (buffer.kind != Buffer::Kind::result) continue;
    result_buffers[buffer.position] = &buffer;
    if (buffer.position < std::ssize(outputs))
      finished_by_[std::max(buffer.first, buffer.last)].push_back(buffer.position);
  }
  for (const Update& update : updates) {
    const Array& storage = stored_array(update.variable);
    const auto result = static_cast<int>(outputs.size() + assignments_.size());
    const bool in_place = schedule_.can_overwrite(update.variable, result);
    assignments_.push_back({storage, in_place ? storage : storage.clone()});
    if (in_place) result_buffers[result]->overwrites = update.variable;
  }
  executable_ = backend.compile(schedule_);
}

void infer_extents(const Tensors& inputs, const Feeds& feeds, Bindings& bindings) {
  for (auto& [symbol, value] : bindings) {
    const auto given = feeds.extents.find(symbol);
    if (value < 0 && given != feeds.extents.end()) value = given->second;
  }
  for (const Tensor& input : inputs) {
    const auto fed = feeds.inputs.find(input_name(input));
    if (fed == feeds.inputs.end()) continue;
    const Dims& dims = fed->second.dims();
    for (int axis = 0; axis < std::min(input.rank(), dims.rank()); ++axis) {
      const Extent& extent = input.extent(axis);
      if (extent.symbols().size() != 1) continue;
      const auto binding = bindings.find(extent.symbols()[0]);
      if (binding == bindings.end() || binding->second >= 0) continue;
      binding->second = dims[axis] / extent.factor();
    }
  }
}

void Program::bind(const Feeds& feeds) {
  for (auto& [symbol, value] : bindings_) value = kUnbound;
  infer_extents(declared_inputs_, feeds, bindings_);

  inputs_.clear();
  for (const Tensor& input : schedule_.inputs) {
    const auto fed = feeds.inputs.find(input_name(input));
    if (fed == feeds.inputs.end()) throw Error("the input '{}' was not fed", input_name(input));
    inputs_.push_back(fed->second);
  }
  for (const auto& [symbol, value] : bindings_) {
    if (value < 0)
      throw Error("the extent '{}' was not fed, as an input's axis or in Feeds::extents", symbol);
  }
  for (std::size_t index = 0; index < inputs_.size(); ++index) {
    const Tensor& input = schedule_.inputs[index];
    const Array& array = inputs_[index];
    const Dims expected = input.shape().dims(bindings_);
    if (array.dtype() != input.dtype() || array.dims() != expected) {
      throw Error("the input '{}' is {}{}, but {} = {} was expected", input_name(input),
                  array.dtype(), array.dims(), input.type(), expected);
    }
  }
}

void Program::run(const Feeds& feeds, std::vector<Array>& results, const Progress& progress) {
  bind(feeds);
  results.resize(schedule_.results.size() - assignments_.size());
  for (std::size_t index = 0; index < results.size(); ++index) {
    const Tensor& output = schedule_.results[index];
    Array& result = results[index];
    // The last run's result may be this run's input.
    const auto is_in_the_way = [&](const Array& input) {
      return result.is_view() ? overlap(input, result) : input.storage() == result.storage();
    };
    if (std::ranges::any_of(inputs_, is_in_the_way)) result = Array();
    result.reset(output.dtype(), output.shape().dims(bindings_));
  }
  results_.assign(results.begin(), results.end());
  for (const Assignment& assignment : assignments_) results_.push_back(assignment.staging);

  executable_->run(bindings_, inputs_, results_, [&](std::size_t stage) {
    if (progress) progress(finished_by_[stage]);
  });
  for (const auto& [storage, staging] : assignments_) {
    if (storage.storage() != staging.storage()) backend_->copy(staging, storage);
  }
}

std::vector<Array> Program::run(const Feeds& feeds) {
  std::vector<Array> results;
  run(feeds, results);
  return results;
}

double Program::cost(const Feeds& feeds) {
  bind(feeds);
  return cost_at(bindings_);
}

Bindings Program::bound(FunctionRef<std::int64_t(const std::string&)> value_of) const {
  Bindings bindings = bindings_;
  for (auto& [symbol, value] : bindings) value = value_of(symbol);
  return bindings;
}

double Program::cost_at(const Bindings& bindings) const {
  double total = 0;
  for (const auto& [symbols, weight] : cost_) {
    total += weight * static_cast<double>(symbols.value(bindings));
  }
  return total;
}

Array evaluate(const Tensor& tensor, const Feeds& feeds, const Backend& backend) {
  Array result = Program({tensor}, {}, backend).run(feeds)[0];
  result.read_bytes();  // Waits for a device, and throws if the run has failed there.
  return result;
}

}  // namespace deepwell
