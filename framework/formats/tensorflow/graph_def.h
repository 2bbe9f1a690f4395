#pragma once

#include <map>
#include <optional>
#include <variant>

#include "deepwell/base/error.h"
#include "deepwell/base/files.h"
#include "deepwell/base/options.h"
#include "deepwell/graph/array.h"

// A TensorFlow GraphDef, as plain data.

namespace deepwell::tensorflow {

struct DataType {
  std::string name;  // "DT_FLOAT"
  /// Absent for those that we lack.
  std::optional<DType> ours;

  /// Throws if we lack it.
  DType dtype() const;
};

/// An unknown length is -1, and an unknown rank is nothing.
struct PartialShape {
  std::optional<Integers> lengths;
};

struct StoredTensor {
  DataType type;
  Integers lengths;
  /// A list. If it is too short for the shape, its last number repeats.
  Array numbers;
  std::vector<std::string> strings;
};

/// Of the lists, only those of integers are kept.
using AttributeValue = std::variant<std::monostate, std::string, std::int64_t, double, bool,
                                    DataType, PartialShape, StoredTensor, Integers>;

/// One output of a node.
struct Port {
  /// From "NODE" or "NODE:OUTPUT".
  static Port parse(std::string_view text);
  bool operator==(const Port&) const = default;

  std::string node;
  int output = 0;
};

/// "NODE" for output 0, and "NODE:OUTPUT" for the others.
std::string format_as(const Port& port);

struct NodeDef {
  std::string name, op;
  std::vector<Port> inputs;
  /// Nodes that run first, and hand it no value.
  std::vector<std::string> control_inputs;
  std::map<std::string, AttributeValue, std::less<>> attributes;

  /// T is one of AttributeValue's. Throws if there is no such attribute of that type.
  template <class T>
  const T& get(std::string_view key) const {
    const auto entry = attributes.find(key);
    const T* value = entry == attributes.end() ? nullptr : std::get_if<T>(&entry->second);
    if (value == nullptr) throw Error("the attribute '{}' is missing, or of another kind", key);
    return *value;
  }
  template <class T>
  T get(std::string_view key, const T& fallback) const {
    return attributes.contains(key) ? get<T>(key) : fallback;
  }
};

using NodeList = std::vector<const NodeDef*>;

class GraphDef {
 public:
  /// Throws unless the names differ and all inputs exist. A variable is given its initial value as
  /// an input.
  explicit GraphDef(std::vector<NodeDef> nodes);

  const std::vector<NodeDef>& nodes() const { return nodes_; }
  /// Null if there is none.
  const NodeDef* find(std::string_view name) const;
  const NodeDef& at(std::string_view name) const;

  /// The roots and all that they depend on, inputs first. It goes no further back than the `cuts`.
  /// Throws if there is a cycle.
  NodeList ancestors(const NodeList& roots, const std::vector<std::string>& cuts = {}) const;

 private:
  std::vector<NodeDef> nodes_;
  std::map<std::string, std::size_t, std::less<>> positions_;
};

constexpr std::size_t kTellingBytes = 1 << 14;
/// By that many of a file's first bytes.
bool looks_like_graph_def(std::string_view start);

/// The binary or the text form.
GraphDef parse_graph_def(std::string_view bytes);
GraphDef read_graph_def(const Path& path);

}  // namespace deepwell::tensorflow
