#include "deepwell/nn/module.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "deepwell/base/error.h"
#include "deepwell/graph/ops.h"
#include "deepwell/runtime/program.h"

namespace deepwell {

Tensor Hook::operator()(const Tensor& value) const {
  const Tensor result = apply_(object_, value);
  if (result.shape() != value.shape()) {
    throw Error("the hook {} turns {} into {}", name_, value.shape(), result.shape());
  }
  return cast(result, value.type().scalar);
}

std::vector<Update> Hook::advance(const Tensor& value) const {
  return advance_ == nullptr ? std::vector<Update>() : advance_(object_, value);
}

Parameter::Parameter(Array initial, bool is_buffer)
    : stored_(variable(std::move(initial))), is_buffer_(is_buffer) {}

Tensor Parameter::value() const {
  Tensor value = stored_;
  for (const Hook& hook : hooks_) value = hook(value);
  return value;
}

void Parameter::attach(Hook hook) {
  if (hook.name().empty() || std::ranges::count(hooks_, hook.name(), &Hook::name) > 0) {
    throw Error("each hook of a parameter needs a name of its own, not '{}'", hook.name());
  }
  hook(value());
  hooks_.push_back(std::move(hook));
}

void Parameter::remove_hook(std::string_view name) {
  if (std::erase_if(hooks_, [&](const Hook& hook) { return hook.name() == name; }) == 0) {
    throw Error("the parameter has no hook '{}'", name);
  }
}

const Array& Parameter::array() const { return stored_array(stored_); }

void Parameter::replace(Array storage) { stored_ = variable(std::move(storage)); }

void Visitor::operator()(std::string_view name, Parameter& parameter) {
  action_(prefix_ + std::string(name), parameter);
  for (Hook& hook : parameter.hooks()) (*this)(fmt::format("{}.{}", name, hook.name()), hook);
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

void merge_hooks(Module& module) {
  const State merged = effective_state(module);
  // The original is kept alive, or a new node could be given its address.
  std::unordered_map<const Node*, std::pair<Parameter, Parameter>> last;
  for_each_parameter(module, [&](const std::string& path, Parameter& parameter) {
    if (parameter.hooks().empty()) return;
    const Parameter own(merged.at(path));
    const Parameter& twin =
        last.try_emplace(parameter.stored().id(), parameter, own).first->second.second;
    parameter.hooks().clear();
    parameter.tie_to(identical(twin.array(), own.array()) ? twin : own);
  });
}

std::vector<Update> hook_updates(Module& module) {
  std::vector<Update> updates;
  std::unordered_set<const Node*> seen;
  for_each_parameter(module, [&](const std::string&, const Parameter& parameter) {
    Tensor value = parameter.stored();
    for (const Hook& hook : parameter.hooks()) {
      for (const Update& update : hook.advance(value)) {
        if (seen.insert(update.variable.id()).second) updates.push_back(update);
      }
      value = hook(value);
    }
  });
  return updates;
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

State effective_state(Module& module) {
  State state;
  std::vector<std::string> hooked;
  Tensors values;
  for_each_parameter(module, [&](const std::string& path, const Parameter& parameter) {
    if (!hooked.empty() && path.starts_with(hooked.back() + '.')) return;
    state[path] = parameter.array();
    if (parameter.hooks().empty()) return;
    hooked.push_back(path);
    values.push_back(parameter.value());
  });
  const std::vector<Array> merged = Program(values, {}, cpu_backend()).run();
  for (std::size_t index = 0; index < hooked.size(); ++index) state[hooked[index]] = merged[index];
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
