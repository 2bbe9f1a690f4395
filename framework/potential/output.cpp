#include "deepwell/potential/output.h"

#include "deepwell/base/error.h"
#include "deepwell/potential/edges.h"

namespace deepwell {
namespace {

/// [list][edge, 3]: the gradient of the summed values by the edge vectors.
Tensors edge_slopes(const Batch& batch, const Tensor& values) {
  Tensors vectors;
  vectors.reserve(batch.lists->size());
  for (std::size_t list = 0; list < batch.lists->size(); ++list) {
    vectors.push_back(Edges(batch, list).vector);
  }
  return grad(values, vectors);
}

/// An edge vector is the neighbour's position minus the centre's, so this turns a gradient by edge
/// vectors into minus the gradient by positions.
Tensor centre_minus_neighbor(const Edges& edges, const Tensor& per_edge) {
  return edges.per_centre(per_edge) - scatter_add(per_edge, edges.neighbor, edges.batch.atoms);
}

}  // namespace

Output Output::named(std::string kind, const std::string& name, std::int64_t width) {
  return {.kind = std::move(kind),
          .total = {name, width, false},
          .per_atom = {"atom_" + name, width, true},
          .is_energy = false};
}

void Observables::set(const Field& field, const Tensor& value) {
  std::erase_if(entries_, [&](const auto& entry) { return entry.first.name == field.name; });
  entries_.emplace_back(field, value);
}

const Tensor& Observables::at(const Field& field) const {
  for (const auto& [known, value] : entries_) {
    if (known.name == field.name) return value;
  }
  throw Error("the model does not predict {}", field.name);
}

void derive_forces(const Batch& batch, const Tensor& atom_energies, Observables& observables) {
  Tensor force = zeros({batch.atoms, 3}, DType::float64);
  Tensor virial = zeros({batch.frames, 9}, DType::float64);
  const Tensors slopes = edge_slopes(batch, atom_energies);
  for (std::size_t list = 0; list < slopes.size(); ++list) {
    const Edges edges(batch, list);
    force = force + centre_minus_neighbor(edges, slopes[list]);
    // A strain scales the edge vectors.
    const Tensor frame = edges.from_bundles(gather(batch.atom_frame, edges.bundle_centre));
    virial = virial - reshape(segment_outer(slopes[list], edges.vector, frame, batch.frames),
                              {batch.frames, 9});
  }
  observables.set(force_label(), force);
  observables.set(virial_label(), virial);
}

Tensor atom_virials(const Batch& batch, const Tensor& atom_energies, const Tensor& positions) {
  const Tensors slopes = edge_slopes(batch, atom_energies);
  Tensors columns;
  for (std::int64_t axis = 0; axis < 3; ++axis) {
    const Tensor coordinate = positions.defined() ? slice(positions, 1, axis, axis + 1) : Tensor();
    const Tensors moments =
        positions.defined() ? edge_slopes(batch, atom_energies * coordinate) : Tensors();
    Tensor virial = zeros({batch.atoms, 3}, DType::float64);
    for (std::size_t list = 0; list < slopes.size(); ++list) {
      const Edges edges(batch, list);
      const Tensor direct = slopes[list] * slice(edges.vector, 1, axis, axis + 1);
      virial = virial - scatter_add(direct, edges.neighbor, batch.atoms);
      if (moments.empty()) continue;
      // Zero if the edge enters the energy of its centre alone.
      const Tensor relayed = moments[list] - slopes[list] * gather(coordinate, edges.centre);
      virial = virial - centre_minus_neighbor(edges, relayed);
    }
    columns.push_back(column(virial));
  }
  return reshape(concatenate(columns, 2), {batch.atoms, 9});
}

Tensor shared_atom_virials(const Batch& batch, const Tensor& atom_energies) {
  const Tensors slopes = edge_slopes(batch, atom_energies);
  Tensor virial = zeros({batch.atoms, 3, 3}, DType::float64);
  for (std::size_t list = 0; list < slopes.size(); ++list) {
    const Edges edges(batch, list);
    for (const Tensor& end : {edges.centre, edges.neighbor}) {
      virial = virial - segment_outer(slopes[list], edges.vector, end, batch.atoms) / 2;
    }
  }
  return reshape(virial, {batch.atoms, 9});
}

}  // namespace deepwell
