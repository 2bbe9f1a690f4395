#pragma once

#include <unordered_map>

#include "deepwell/runtime/program.h"

// TensorFlow computes shapes while it runs, and our graphs have them beforehand. This finds out
// what an import can know of them.

namespace deepwell::tensorflow {

/// A length that is no product of others, such as the number of segments in an index.
struct DerivedExtent {
  Extent extent;
  /// A scalar.
  Tensor formula;
};

/// Thrown on finding that one symbol must equal a product of others. The import then starts again.
struct Equality {
  std::string symbol;
  Extent value;
};

class Extents {
 public:
  /// The inputs in `known` are taken to have these values in every run.
  Extents(const Feeds& known, const std::vector<Equality>& equalities)
      : known_(known), equalities_(equalities) {}

  /// The symbol, or what it has been found to equal.
  Extent symbol(const std::string& name) const;
  /// The value of an integer scalar. If only a run can tell, it is a symbol with that name.
  Extent extent_of(const Tensor& scalar, const std::string& name);
  /// Nothing if only a run can tell.
  std::optional<Array> value_of(const Tensor& tensor);

  /// Throws an Equality, or an Error if they cannot be the same, unless they are already.
  static void equate(const Extent& a, const Extent& b);

  const std::vector<DerivedExtent>& derived() const { return derived_; }
  const Feeds& known() const { return known_; }

 private:
  /// An element of a short list: unknown, a number, or a product with symbols.
  using Term = std::variant<std::monostate, double, Extent>;
  using Terms = std::vector<Term>;

  /// Follows the arithmetic on shapes without compiling anything. Empty for a large tensor.
  const Terms& terms_of(const Tensor& tensor);
  Terms interpret(const Tensor& tensor) const;
  static Term combine(const Tensor& result, const Term& a, const Term& b);

  const Feeds& known_;
  const std::vector<Equality>& equalities_;
  std::vector<DerivedExtent> derived_;
  /// Each keeps its tensor alive, or another could be given its address.
  std::unordered_map<const Node*, std::pair<Tensor, Terms>> terms_;
};

/// Compiles and runs once, but throws if that would need more memory than the machine has.
std::vector<Array> run_within_memory(const Tensors& outputs, const Feeds& feeds);

}  // namespace deepwell::tensorflow
