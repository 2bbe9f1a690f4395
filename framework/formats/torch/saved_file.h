#pragma once

#include "deepwell/formats/torch/allowance.h"
#include "deepwell/formats/torch/archive.h"
#include "deepwell/formats/torch/pickle.h"
#include "deepwell/nn/serialization.h"

namespace deepwell::torch {

struct ElementType;

/// What torch.save or torch.jit.save wrote. A tensor's numbers are read only when asked for.
class SavedFile {
 public:
  explicit SavedFile(const Path& path);

  const Value& root() const { return pickle_.root(); }

  /// All tensors below `value`. Each is named by `prefix` and the keys, attributes and indices that
  /// lead to it, with dots between them. Equal views of one storage share their memory.
  State tensors(const Value& value, const std::string& prefix);

  /// Tensors and NumPy arrays become lists. Of an unknown object, "<module.Class>" remains.
  Json to_json(const Value& value) { return to_json(value, 0, false); }

  /// The same, but an object becomes its attributes and "@class", and a tensor null.
  Json outline(const Value& value) { return to_json(value, 0, true); }

 private:
  std::string read_entry(const std::string& name);
  Array storage(const std::string& key, const ElementType& type);
  Array tensor(const Value& value);
  void collect(const Value& value, const std::string& path, int depth, State& found);
  Json to_json(const Value& value, int depth, bool is_outline);
  std::string to_key(const Value& key, int depth);

  Archive archive_;
  Allowance allowance_;
  Pickle pickle_;
  State loaded_;  // Storages and views, by descriptions that tell them apart.
};

}  // namespace deepwell::torch
