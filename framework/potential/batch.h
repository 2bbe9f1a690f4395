#pragma once

#include <string>

#include "deepwell/atoms/frame.h"
#include "deepwell/base/function_ref.h"
#include "deepwell/graph/ops.h"

namespace deepwell {

/// Any number of frames, as a model sees them while it is traced: ragged lists, with no padding.
/// BatchBuilder makes the numbers for these inputs.
///
/// Atoms are ordered by type. An edge leads from a centre atom to one of its neighbours, and a
/// bundle holds the edges of one centre to one type of neighbour. Bundles are ordered by that type
/// and then by centre, and the edges of a bundle by length. So whether a network is chosen by
/// centre type, by neighbour type or by both, its rows stand together.
struct Batch {
  Extent frames = Extent::symbol("frames");
  Extent atoms = Extent::symbol("atoms");
  Extent bundles = Extent::symbol("bundles");
  Extent edges = Extent::symbol("edges");

  Tensor atom_type = input("atom_type", DType::int32, {atoms});
  Tensor atom_frame = input("atom_frame", DType::int32, {atoms});
  /// Where the atom stands among the frames' atoms as they were given.
  Tensor atom_source = input("atom_source", DType::int32, {atoms});

  Tensor bundle_centre = input("bundle_centre", DType::int32, {bundles});
  Tensor bundle_type = input("bundle_type", DType::int32, {bundles});
  Tensor bundle_size = input("bundle_size", DType::int32, {bundles});

  Tensor edge_bundle = input("edge_bundle", DType::int32, {edges});
  Tensor edge_neighbor = input("edge_neighbor", DType::int32, {edges});
  /// From centre to neighbour, Å. Forces and the virial come from the gradient by it.
  Tensor edge_vector = input("edge_vector", DType::float64, {edges, 3});

  /// A value for each bundle, given to each of its edges.
  Tensor on_edges(const Tensor& per_bundle) const { return gather(per_bundle, edge_bundle); }
  Tensor edge_centre() const { return on_edges(bundle_centre); }
  Tensor bundle_centre_type() const { return gather(atom_type, bundle_centre); }

  /// The frames' values of a field: [atom, width] or [frame, width]. Zero where a frame lacks it.
  Tensor field(const Field& field) const;
  /// [frame]: 1 where the frame has the field, and 0 where it does not.
  Tensor has(const Field& field) const;

  /// Sums rows of atoms within each frame.
  Tensor per_frame(const Tensor& per_atom) const {
    return scatter_add(per_atom, atom_frame, frames);
  }
  /// Puts rows of atoms back into the order in which the atoms were given.
  Tensor in_given_order(const Tensor& per_atom) const {
    return scatter_add(per_atom, atom_source, atoms);
  }
};

/// The name of the input that Batch::has reads.
std::string presence_input(const Field& field);

/// Adds up the values that tensors take on each batch of a sample of the training data. This is how
/// a module gathers the statistics that it normalises its inputs with.
using Survey = FunctionRef<std::vector<Array>(const Tensors&)>;

/// The standard deviation, at least `floor`, of `count` numbers with the given sums.
double deviation_from_sums(double count, double total, double squares, double floor);

}  // namespace deepwell
