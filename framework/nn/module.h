#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "deepwell/base/function_ref.h"
#include "deepwell/graph/tensor.h"

namespace deepwell {

/// A module's state: a weight, or a buffer such as a statistic, which is saved but never trained.
/// Copies share their numbers, which is how weights are tied.
class Parameter {
 public:
  explicit Parameter(Array initial) : Parameter(std::move(initial), /*is_buffer=*/false) {}
  static Parameter buffer(Array initial) { return {std::move(initial), /*is_buffer=*/true}; }

  /// What a layer computes with. Layers read a parameter through this call alone, so that it can
  /// differ from what is stored without their knowing.
  Tensor value() const { return stored_; }

  /// The variable that is saved, differentiated by and updated.
  const Tensor& stored() const { return stored_; }
  const Array& array() const;
  /// Takes new storage, of any type and shape. Graphs traced earlier keep the old one.
  void replace(Array storage);
  /// Shares the other's numbers from now on.
  void tie_to(const Parameter& other) { stored_ = other.stored_; }

  bool is_buffer() const { return is_buffer_; }
  bool trainable() const { return trainable_ && !is_buffer_; }
  void set_trainable(bool trainable) { trainable_ = trainable; }

 private:
  Parameter(Array initial, bool is_buffer);

  Tensor stored_;
  bool is_buffer_;
  bool trainable_ = true;
};

class Visitor;

class Module {
 public:
  virtual ~Module() = default;

  /// Names each parameter and child: visitor("weight", weight_). Training, saving and casting all
  /// go by this list.
  virtual void visit(Visitor& visitor) = 0;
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

/// Copies each array of `source` into the one of `target` at its path, converting the dtype.
/// Throws, having changed nothing, unless paths and shapes are the same.
void copy_state(const State& source, const State& target);

}  // namespace deepwell
