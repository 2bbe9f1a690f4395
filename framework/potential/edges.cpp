#include "deepwell/potential/edges.h"

#include <algorithm>
#include <utility>

#include "deepwell/base/error.h"

namespace deepwell {
namespace {

Tensor index_input(std::size_t list, std::string_view name, const Extent& length) {
  return input(list_item(list, name), DType::int32, {length});
}

ListRequest& request_by_centre(const Edges& edges) {
  ListRequest& request = edges.batch.lists->at(edges.list);
  if (request.order != EdgeOrder::by_centre) throw Error("this needs edges ordered by centre");
  return request;
}

}  // namespace

Edges::Edges(Batch batch, std::size_t list)
    : batch(std::move(batch)),
      list(list),
      count(Extent::symbol(list_item(list, "edges"))),
      bundles(Extent::symbol(list_item(list, "bundles"))),
      bundle_centre(index_input(list, "bundle_centre", bundles)),
      bundle_type(index_input(list, "bundle_type", bundles)),
      bundle_size(index_input(list, "bundle_size", bundles)),
      bundle(index_input(list, "edge_bundle", count)),
      centre(from_bundles(bundle_centre)),
      neighbor(index_input(list, "edge_neighbor", count)),
      vector(input(list_item(list, "edge_vector"), DType::float64, {count, 3})) {
  if (const Tensor& displacement = this->batch.displacement; displacement.defined()) {
    vector = vector + (gather(displacement, neighbor) - gather(displacement, centre));
  } else if (!this->batch.virtual_scales->empty()) {
    bundle_centre = Batch::real_atom(bundle_centre);
    centre = from_bundles(bundle_centre);
    neighbor = Batch::real_atom(neighbor);
  }
}

Tensor Edges::length(const Tensor& vectors) const {
  const Tensor squared = sum(square(vectors), 1, Axis::keep);
  if (!batch.displacement.defined()) return sqrt(squared);
  const Tensor apart = squared > 0;
  return select(apart, sqrt(select(apart, squared, 1)), 0);
}

void Edges::refuse_before_table(double start) const {
  double& least = batch.lists->at(list).table_start;
  least = std::max(least, start);
}

Tensor Edges::degree_by_type(std::int64_t type_count) const {
  return reshape(
      scatter_add(bundle_size, bundle_centre * type_count + bundle_type, batch.atoms * type_count),
      {batch.atoms, type_count});
}

Angles Edges::angles() const {
  request_by_centre(*this).angles = true;
  const Extent angles = Extent::symbol(list_item(list, "angles"));
  return {angles, index_input(list, "angle_first", angles),
          index_input(list, "angle_second", angles)};
}

Tensor Edges::place_in(const Edges& wider) const {
  const NeighborRule& wider_rule = request_by_centre(wider).rule;
  ListRequest& request = request_by_centre(*this);
  if (wider_rule.narrowed(request.rule) != request.rule) {
    throw Error("a list has places only in a wider one");
  }
  // A request names one wider list. For another, an equal list is built.
  if (request.wider.value_or(wider.list) != wider.list) {
    batch.lists->push_back({.rule = request.rule, .wider = wider.list});
    return index_input(batch.lists->size() - 1, "edge_place", count);
  }
  request.wider = wider.list;
  return index_input(list, "edge_place", count);
}

Edges Neighborhood::edges(EdgeOrder order) const {
  std::vector<ListRequest>& lists = *batch.lists;
  auto found = std::ranges::find_if(
      lists, [&](const ListRequest& list) { return list.rule == rule && list.order == order; });
  if (found == lists.end()) found = lists.insert(found, {rule, order});
  return {batch, static_cast<std::size_t>(found - lists.begin())};
}

}  // namespace deepwell
