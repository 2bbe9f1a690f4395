#pragma once

#include <initializer_list>
#include <memory>

#include "deepwell/formats/deepmd/tree.h"
#include "deepwell/potential/batch.h"

// A model has three spellings: DeePMD-kit's tree, PyTorch's state dict and our own state. One
// function describes how a kind of module is spelt in each. Run on a Part, that description reads a
// tree, reads a state dict or writes a tree, so the three cannot drift apart.

namespace deepwell::deepmd {

using Keys = std::initializer_list<const char*>;

/// A step down from a part. In the tree, its components are separated by '/', and in the other two
/// by '.'. An empty step stays in place.
struct Step {
  Step(const char* everywhere) : Step(std::string(everywhere)) {}
  Step(const std::string& everywhere) : Step(everywhere, everywhere, everywhere) {}
  Step(std::string tree, std::string torch, std::string own);

  std::string tree, torch, own;
};

/// The same place in all three spellings.
class Part {
 public:
  /// Each fills `own`, or reads it, as `describe` says.
  using Describe = FunctionRef<void(const Part&)>;
  /// Throws, naming the key, if the file holds anything that the description does not.
  static void read_tree(const Tree& tree, const Types& types, const State& own, Describe describe);
  static void read_state_dict(const State& arrays, const std::string& prefix, const Types& types,
                              const State& own, Describe describe);
  static Tree write_tree(const Types& types, const State& own, Describe describe);

  Part child(const Step& step) const;
  /// An entry of a list.
  Part item(std::int64_t index) const { return child(std::to_string(index)); }
  /// The same place, with the precision of a module's settings for all below.
  Part with_precision(const Json& settings) const;
  /// The same place, for something that DeePMD-kit stores and never uses: it is written, not read.
  Part unused() const;

  /// A setting of the tree. A file that is read must agree, or lack the key.
  void set(const std::string& key, Json value) const;
  /// Sets each key to its value in `settings`.
  void set_from(const Json& settings, Keys keys) const;
  /// A setting that changes no result, or that a file may spell in another way. It is not compared.
  void note(const std::string& key, Json value) const;
  /// A setting that a file may have with this value, and that is not written.
  void accept(const std::string& key, Json value) const;
  /// Notes "@class" and "@version".
  void classify(const char* name, const Json& version) const;
  /// Keys of a file that change no result, and are not written.
  void overlook(Keys keys) const;

  /// Our array of that name. It is shared, so assigning to it changes the model.
  const Array& own(const std::string& name) const;
  bool has_own(const std::string& name) const;
  /// The names of all our arrays below this part.
  std::vector<std::string> own_names() const;
  /// Writing, stores `value` under "@variables" and returns it. Reading, returns the file's array,
  /// which must have the same dims.
  Array exchange(const std::string& tree_name, const std::string& torch_name,
                 const Array& value) const;
  /// An array that has the same shape everywhere.
  void array(const Step& name) const;
  /// Whether a file is being read that has nothing here, or, given a name, no such array.
  bool is_absent() const;
  bool lacks(const std::string& tree_name, const std::string& torch_name) const;
  bool is_writing() const;
  bool is_state_dict() const;

  const Types& types() const;
  /// "float32" or "float64".
  const std::string& precision() const { return precision_; }
  /// The type map, as DeePMD-kit's modules repeat it.
  Json type_map() const;

 private:
  struct Mapping;
  explicit Part(std::shared_ptr<Mapping> mapping);

  std::shared_ptr<Mapping> mapping_;
  std::string tree_, torch_, own_;  // Paths. The first is a JSON pointer.
  std::string precision_ = "float64";
  bool is_unused_ = false;
};

/// The values other than null that `source` has for these keys.
Json pick(const Json& source, Keys keys);

/// Throws unless the key has one of the values.
void expect(const Json& source, const char* key, std::initializer_list<Json> known);

}  // namespace deepwell::deepmd
