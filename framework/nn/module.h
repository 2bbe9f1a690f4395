#pragma once

#include <any>
#include <concepts>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "deepwell/base/function_ref.h"
#include "deepwell/graph/tensor.h"

namespace deepwell {

class Visitor;

class Module {
 public:
  virtual ~Module() = default;

  /// Names each parameter and child: visitor("weight", weight_). Training, saving and casting all
  /// go by this list.
  virtual void visit(Visitor& visitor) = 0;
};

/// Any small module that turns a stored value into an effective one of the same shape. It need not
/// derive from anything. One with buffers to keep current may also have
///
///     std::vector<Update> advance(const Tensor& value) const;
///
/// whose updates a trainer applies after each step.
template <class T>
concept Reparameterization = std::copyable<T> && requires(T hook, Visitor& visitor, Tensor value) {
  hook.visit(visitor);
  { std::as_const(hook)(value) } -> std::convertible_to<Tensor>;
};

/// A Reparameterization of any type, with the name that it has in paths.
class Hook final : public Module {
 public:
  template <Reparameterization T>
  Hook(std::string name, T hook)
      : name_(std::move(name)),
        object_(std::move(hook)),
        visit_(
            [](std::any& object, Visitor& visitor) { std::any_cast<T&>(object).visit(visitor); }),
        apply_([](const std::any& object, const Tensor& value) -> Tensor {
          return std::any_cast<const T&>(object)(value);
        }) {
    if constexpr (requires(const T& held, Tensor value) { held.advance(value); }) {
      advance_ = [](const std::any& object, const Tensor& value) -> std::vector<Update> {
        return std::any_cast<const T&>(object).advance(value);
      };
    }
  }

  const std::string& name() const { return name_; }
  /// Null if it is of another type.
  template <class T>
  T* as() {
    return std::any_cast<T>(&object_);
  }

  /// Throws if the result has another shape. It keeps the value's precision.
  Tensor operator()(const Tensor& value) const;
  std::vector<Update> advance(const Tensor& value) const;
  void visit(Visitor& visitor) override { visit_(object_, visitor); }

 private:
  std::string name_;
  std::any object_;
  void (*visit_)(std::any&, Visitor&);
  Tensor (*apply_)(const std::any&, const Tensor&);
  std::vector<Update> (*advance_)(const std::any&, const Tensor&) = nullptr;
};

/// A module's state: a weight, or a buffer such as a statistic, which is saved but never trained.
/// Copies share their numbers, which is how weights are tied.
class Parameter {
 public:
  explicit Parameter(Array initial) : Parameter(std::move(initial), /*is_buffer=*/false) {}
  static Parameter buffer(Array initial) { return {std::move(initial), /*is_buffer=*/true}; }

  /// What a layer computes with: the stored value, through each hook in turn. Layers read a
  /// parameter by this call alone, and so never know of hooks.
  Tensor value() const;

  /// The variable that is saved, differentiated by and updated.
  const Tensor& stored() const { return stored_; }
  const Array& array() const;
  /// Takes new storage, of any type and shape. Graphs traced earlier keep the old one.
  void replace(Array storage);
  /// Shares the other's numbers from now on.
  void tie_to(const Parameter& other) { stored_ = other.stored_; }

  /// Adds a hook after the others. Its own parameters appear under "PATH.NAME". Graphs traced
  /// earlier do without it.
  template <Reparameterization T>
  void reparameterize(std::string name, T hook) {
    attach({std::move(name), std::move(hook)});
  }
  void attach(Hook hook);
  std::vector<Hook>& hooks() { return hooks_; }
  const std::vector<Hook>& hooks() const { return hooks_; }
  /// The first hook of that type, or null.
  template <class T>
  T* find_hook() {
    for (Hook& hook : hooks_) {
      if (T* found = hook.as<T>()) return found;
    }
    return nullptr;
  }
  /// Throws if there is none of that name.
  void remove_hook(std::string_view name);

  bool is_buffer() const { return is_buffer_; }
  bool trainable() const { return trainable_ && !is_buffer_; }
  void set_trainable(bool trainable) { trainable_ = trainable; }

 private:
  Parameter(Array initial, bool is_buffer);

  Tensor stored_;
  std::vector<Hook> hooks_;
  bool is_buffer_;
  bool trainable_ = true;
};

/// Walks a tree of modules, and gives each parameter a path such as "fitting.layers.0.weight".
class Visitor {
 public:
  using Action = FunctionRef<void(const std::string& path, Parameter& parameter)>;

  void operator()(std::string_view name, Parameter& parameter);
  void operator()(std::string_view name, Module& child);

  template <class Item>
  void operator()(std::string_view name, std::vector<Item>& list) {
    for (std::size_t index = 0; index < list.size(); ++index) {
      (*this)(std::string(name) + "." + std::to_string(index), list[index]);
    }
  }

  template <class Item>
  void operator()(std::string_view name, std::optional<Item>& item) {
    if (item) (*this)(name, *item);
  }

  template <class Item>
  void operator()(std::string_view name, std::unique_ptr<Item>& item) {
    if (item) (*this)(name, *item);
  }

 private:
  friend void for_each_parameter(Module& module, Action action);
  explicit Visitor(Action action) : action_(action) {}

  Action action_;
  std::string prefix_;
};

void for_each_parameter(Module& module, Visitor::Action action);

/// Replaces each parameter's numbers by what `map` returns. Tied parameters are mapped once, and
/// stay tied.
void map_parameters(Module& module, FunctionRef<Array(const std::string&, const Parameter&)> map);

/// Converts the floating-point weights. Buffers keep their precision.
void cast_parameters(Module& module, DType dtype);

/// Makes each parameter's value() its stored value, and drops the hooks. Tied parameters stay tied.
void merge_hooks(Module& module);

/// What the hooks ask to have updated after each step.
std::vector<Update> hook_updates(Module& module);

void set_trainable(Module& module, bool trainable);

struct NamedVariable {
  std::string path;
  Tensor variable;
};

/// In the order of the walk. A tied parameter appears once.
std::vector<NamedVariable> trainable_variables(Module& module);
Tensors variables_of(const std::vector<NamedVariable>& named);

/// Arrays by path.
using State = std::map<std::string, Array>;

/// The module's own arrays, not copies.
State state_of(Module& module);

/// What state_of() would give after merge_hooks().
State effective_state(Module& module);

/// Copies each array of `source` into the one of `target` at its path, converting the dtype.
/// Throws, having changed nothing, unless paths and shapes are the same.
void copy_state(const State& source, const State& target);

}  // namespace deepwell
