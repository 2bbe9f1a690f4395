#pragma once

#include <set>

#include "deepwell/nn/serialization.h"
#include "deepwell/potential/model.h"
#include "deepwell/tensorflow/graph_def.h"

namespace deepwell::tensorflow {

/// The nodes of a DeePMD-kit graph that one model's atomic outputs depend on. The gradients, and
/// whatever else the file holds, are not among them.
class FrozenGraph {
 public:
  /// The parts of a linear model are told apart by a prefix or a suffix on their scopes.
  FrozenGraph(const GraphDef& definition, std::string prefix, std::string suffix);

  const GraphDef& definition;
  const std::string prefix, suffix;

  /// The full name of a scope or node at the top.
  std::string named(std::string_view top) const { return prefix + std::string(top) + suffix; }

  /// "ener", "dipole", "polar" or "dos".
  const std::string& kind() const { return kind_; }
  std::int64_t type_count() const { return type_count_; }
  const NodeDef& output() const { return *nodes_.back(); }
  const NodeList& nodes() const { return nodes_; }
  bool has(std::string_view name) const { return names_.contains(name); }
  /// Those whose names begin so, and those whose operations do.
  NodeList below(std::string_view start) const;
  NodeList with_operation(std::string_view start) const;
  /// These two see through Identity nodes.
  NodeList users(const NodeDef& node) const;
  const NodeDef& source(const NodeDef& node, std::size_t input) const;

  /// The value of any node of the file that depends on no input.
  Array array(const std::string& name) const;
  Array array(const NodeDef& node, std::size_t input) const;
  Integers integers(const std::string& name) const;
  /// Empty if the file lacks it.
  std::string text(const std::string& name) const;
  /// The `model` section of the training script. Null without one.
  Json script() const;

 private:
  std::string kind_;
  std::int64_t type_count_;
  NodeList nodes_;
  std::set<std::string_view> names_;
  std::multimap<std::string_view, const NodeDef*> users_;
};

/// The value of a key in a part of the script, if it has the type of `fallback`.
Json hint(const Json& script, const char* key, const Json& fallback);

/// A model as it is read: settings, and arrays for the paths that they will lead to.
class Blueprint {
 public:
  Json settings;

  /// For one member of a family. Shapes need agree only in size.
  void place(const std::string& path, Array array, std::int64_t member = 0);
  /// Weights that were given no numbers are zero.
  std::unique_ptr<Model> build() const;

 private:
  struct Placement {
    std::string path;
    Array array;
    std::int64_t member;
  };
  std::vector<Placement> placements_;
};

}  // namespace deepwell::tensorflow
