#include "deepwell/nn/module.h"

#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "deepwell/base/error.h"
#include "deepwell/graph/leaves.h"

namespace deepwell {

Parameter::Parameter(Array initial, bool is_buffer)
    : stored_(variable(std::move(initial))), is_buffer_(is_buffer) {}

const Array& Parameter::array() const { return stored_array(stored_); }

void Parameter::replace(Array storage) { stored_ = variable(std::move(storage)); }

void Visitor::operator()(std::string_view name, Parameter& parameter) {
  action_(prefix_ + std::string(name), parameter);
}

void Visitor::operator()(std::string_view name, Module& child) {
  Visitor inner(action_);
  inner.prefix_ = prefix_ + std::string(name) + ".";
  child.visit(inner);
}

void for_each_parameter(Module& module, Visitor::Action action) {
  Visitor visitor(action);
  module.visit(visitor);
}

void map_parameters(Module& module, FunctionRef<Array(const std::string&, const Parameter&)> map) {
  // The original is kept alive, or a new node could be given its address.
  std::unordered_map<const Node*, std::pair<Parameter, Parameter>> mapped;
  for_each_parameter(module, [&](const std::string& path, Parameter& parameter) {
    const auto [entry, is_new] = mapped.try_emplace(parameter.stored().id(), parameter, parameter);
    Parameter& replacement = entry->second.second;
    if (is_new) replacement.replace(map(path, parameter));
    parameter.tie_to(replacement);
  });
}

void cast_parameters(Module& module, DType dtype) {
  map_parameters(module, [&](const std::string&, const Parameter& parameter) {
    const Array& array = parameter.array();
    return parameter.is_buffer() || !is_floating(array.dtype()) ? array : array.converted(dtype);
  });
}

void set_trainable(Module& module, bool trainable) {
  for_each_parameter(module, [&](const std::string&, Parameter& parameter) {
    parameter.set_trainable(trainable);
  });
}

std::vector<NamedVariable> trainable_variables(Module& module) {
  std::vector<NamedVariable> variables;
  std::unordered_set<const Node*> seen;
  for_each_parameter(module, [&](const std::string& path, const Parameter& parameter) {
    if (parameter.trainable() && seen.insert(parameter.stored().id()).second) {
      variables.push_back({path, parameter.stored()});
    }
  });
  return variables;
}

Tensors variables_of(const std::vector<NamedVariable>& named) {
  Tensors variables;
  for (const auto& [path, variable] : named) variables.push_back(variable);
  return variables;
}

State state_of(Module& module) {
  State state;
  for_each_parameter(module, [&](const std::string& path, const Parameter& parameter) {
    if (!state.emplace(path, parameter.array()).second) {
      throw Error("two parameters have the path {}", path);
    }
  });
  return state;
}

void copy_state(const State& source, const State& target) {
  for (const auto& [path, array] : source) {
    if (!target.contains(path)) throw Error("there is no place for the array {}", path);
  }
  for (const auto& [path, array] : target) {
    if (!source.contains(path)) throw Error("the array {} is missing", path);
    if (const Dims& found = source.at(path).dims(); found != array.dims()) {
      throw Error("the array {} has shape {}, not {}", path, found, array.dims());
    }
  }
  for (const auto& [path, array] : target) array.assign(source.at(path));
}

}  // namespace deepwell
