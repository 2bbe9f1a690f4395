#pragma once

#include "deepwell/potential/batch.h"

namespace deepwell {

/// All ordered pairs of the edges of each atom, an edge with itself included, as graph/pairs.h
/// orders them.
struct Angles {
  Extent count;
  Tensor first, second;  // [angle], edges.
};

/// One neighbour list of a batch. In a batch that has a view with virtual atoms, an edge joins the
/// real atoms that its ends belong to, and in the view the ends themselves. The first is what
/// forces and the virial follow from, since virtual atoms move with real ones and no strain scales
/// a spin.
struct Edges {
  Edges(Batch batch, std::size_t list);

  Batch batch;
  std::size_t list;
  Extent count, bundles;

  Tensor bundle_centre, bundle_type, bundle_size;  // [bundle]
  Tensor bundle, centre, neighbor;                 // [edge]
  /// [edge, 3]: from centre to neighbour, Å, float64. Forces come from the gradient by it.
  Tensor vector;

  /// A value for each bundle, given to each of its edges.
  Tensor from_bundles(const Tensor& per_bundle) const { return gather(per_bundle, bundle); }
  Tensor bundle_centre_type() const { return gather(batch.atom_type, bundle_centre); }
  Tensor centre_type() const { return from_bundles(bundle_centre_type()); }
  Tensor neighbor_type() const { return from_bundles(bundle_type); }

  /// Sums rows of edges for each centre.
  Tensor per_centre(const Tensor& per_edge) const {
    return scatter_add(per_edge, centre, batch.atoms);
  }
  /// [atom]: how many edges it has.
  Tensor degree() const { return scatter_add(bundle_size, bundle_centre, batch.atoms); }
  /// [atom, neighbour type]
  Tensor degree_by_type(std::int64_t type_count) const;

  /// [edge, 1]: the lengths of `vectors`, which is `vector` in any precision. A virtual atom may
  /// coincide with another, and the derivatives of that length are taken to be 0.
  Tensor length(const Tensor& vectors) const;
  /// Makes an edge shorter than `start`, Å, an error.
  void refuse_before_table(double start) const;

  /// These two need lists by centre.
  Angles angles() const;
  /// [edge]: where it stands in a list that has all of these edges.
  Tensor place_in(const Edges& wider) const;
};

/// The neighbours that a part of a model is given. It may narrow them further.
struct Neighborhood {
  Batch batch;
  NeighborRule rule;

  Neighborhood narrowed(const NeighborRule& other) const { return {batch, rule.narrowed(other)}; }
  /// Asks the batch for the list. Equal requests share one.
  Edges edges(EdgeOrder order = EdgeOrder::by_centre) const;
};

}  // namespace deepwell
