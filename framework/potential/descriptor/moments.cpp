#include "deepwell/potential/descriptor/moments.h"

namespace deepwell {

Description describe_by_moments(const Tensor& edge_sums, const Tensor& vacancy_sums, double slots,
                                std::int64_t axes) {
  const Extent& atoms = edge_sums.extent(0);
  const Extent& channels = edge_sums.extent(2);
  const Tensor moments =
      (edge_sums + pad(reshape(vacancy_sums, {atoms, 1, channels}), 1, 0, 3)) * (1 / slots);
  return {
      reshape(matmul(moments, slice(moments, 2, 0, axes), {.a = true}), {atoms, channels * axes}),
      slice(moments, 1, 1, 4)};
}

void declare_axes(Options& options, std::int64_t& axis_neuron, std::int64_t channels) {
  options("axis_neuron|n_axis_neuron", axis_neuron,
          "How many channels form the second factor of the product of moments.");
  options.check(axis_neuron > 0 && axis_neuron <= channels, "axis_neuron",
                fmt::format("must be between 1 and the number of channels, {}", channels));
}

Tensor overlaps(const Edges& edges, const Tensor& vectors) {
  const Tensor one_head = reshape(vectors, {edges.count, 1, vectors.extent(1)});
  return pair_dot(one_head, one_head, edges.degree(), edges.angles().count);
}

Tensor weighted_sums(const Tensor& weights, const Tensor& rows, const Tensor& segment,
                     const Extent& count) {
  return reshape(segment_outer(weights, rows, segment, count), {count, rows.extent(1)});
}

SlotKinds::SlotKinds(std::int64_t type_count)
    : types(type_count),
      centre_type(repeat_rows(iota(types), types)),
      slot_type(iota(types * types) - centre_type * types) {}

Tensor SlotKinds::total(const Batch& batch, const Tensor& counts, const Tensor& rows) const {
  return segment_matmul(counts, reshape(rows, {types, types, rows.extent(1)}), batch.atom_type);
}

AnglesOfRows::AnglesOfRows(const Environment::Rows& rows, std::int64_t type_count)
    : atoms(rows.edges.batch.atoms), product(overlaps(rows.edges, rows.direction)) {
  const Angles angles = rows.edges.angles();
  const Tensor type = rows.edges.neighbor_type();
  centre = gather(rows.edges.centre, angles.first);
  type_pair = gather(type * type_count, angles.first) + gather(type, angles.second);
}

}  // namespace deepwell
