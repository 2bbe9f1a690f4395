#include "deepwell/potential/list_builder.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <tuple>
#include <utility>

#include "deepwell/base/error.h"
#include "deepwell/base/threads.h"

namespace deepwell {
namespace {

constexpr std::int64_t kSortingBins = 64;

void check_count(std::int64_t count) {
  if (count > std::numeric_limits<std::int32_t>::max()) {
    throw Error("a batch holds at most 2^31 atoms, edges or angles, not {}", count);
  }
}

}  // namespace

std::int64_t counts_to_starts(std::vector<std::int64_t>& counts) {
  std::int64_t total = 0;
  for (std::int64_t& count : counts) total += std::exchange(count, total);
  check_count(total);
  return total;
}

void Candidates::find(Search search, std::int32_t centre, std::span<const std::int32_t> types,
                      std::int64_t type_count, double cutoff) {
  neighbors_.clear();
  by_distance_.clear();
  centre_type_ = types[centre];
  search(centre, neighbors_);

  // A counting sort. The order by distance only has to keep similar edges together.
  const std::int64_t shells = std::max<std::int64_t>(1, kSortingBins / type_count);
  const double scale = static_cast<double>(shells) / cutoff;
  const auto bin_of = [&](std::size_t position) {
    const auto shell = static_cast<std::int64_t>(neighbors_[position].distance * scale);
    return types_[position] * shells + std::min(shell, shells - 1);
  };
  types_.resize(neighbors_.size());
  order_.resize(neighbors_.size());
  counts_.assign(type_count * shells, 0);
  for (std::size_t position = 0; position < neighbors_.size(); ++position) {
    types_[position] = types[neighbors_[position].atom];
    ++counts_[bin_of(position)];
  }
  counts_to_starts(counts_);
  for (std::uint32_t position = 0; position < neighbors_.size(); ++position)
    order_[counts_[bin_of(position)]++] = position;
}

void Candidates::join_real_atoms(std::int32_t centre, std::span<const Vector3> positions) {
  const std::size_t real_count = positions.size() / 2;
  const auto displacement = [&](std::size_t atom, int axis) {
    return atom < real_count ? 0 : positions[atom][axis] - positions[atom - real_count][axis];
  };
  for (Neighbor& neighbor : neighbors_) {
    for (int axis = 0; axis < 3; ++axis) {
      neighbor.vector[axis] -= displacement(neighbor.atom, axis) - displacement(centre, axis);
    }
  }
}

bool Candidates::choose(const NeighborRule& rule, std::int64_t type_count) {
  chosen_.resize(neighbors_.size());
  counts_.assign(rule.capacity_by_type.size(), 0);
  std::int64_t total = 0;
  for (std::size_t position = 0; position < neighbors_.size(); ++position) {
    chosen_[position] = static_cast<std::uint8_t>(neighbors_[position].distance <= rule.cutoff);
    total += chosen_[position];
    if (!counts_.empty()) counts_[types_[position]] += chosen_[position];
  }
  const bool lost = !rule.holds<std::int64_t>(total, counts_) && truncate(rule);
  for (std::size_t position = 0; !rule.excluded.empty() && position < chosen_.size(); ++position) {
    if (rule.excludes(centre_type_, types_[position], type_count)) chosen_[position] = 0;
  }
  return lost;
}

bool Candidates::truncate(const NeighborRule& rule) {
  if (by_distance_.empty()) {
    by_distance_.resize(neighbors_.size());
    std::iota(by_distance_.begin(), by_distance_.end(), 0);
    // Crystals have ties, which must not be settled by the order of the atoms.
    std::ranges::sort(by_distance_, {}, [&](std::uint32_t position) {
      const Neighbor& neighbor = neighbors_[position];
      return std::tie(neighbor.distance, types_[position], neighbor.vector);
    });
  }
  std::ranges::fill(counts_, 0);
  const Integers& slots = rule.capacity_by_type;
  bool lost = false;
  for (std::int64_t rank = 0; rank < std::ssize(by_distance_); ++rank) {
    const std::uint32_t position = by_distance_[rank];
    const std::int32_t type = types_[position];
    if (chosen_[position] == 0) break;
    if (rank < rule.capacity && (slots.empty() || counts_[type]++ < slots[type])) continue;
    chosen_[position] = 0;
    lost |= slots.empty() || slots[type] > 0;
  }
  return lost;
}

ListBuilder::ListBuilder(ListRequest request, std::size_t list, std::int64_t type_count)
    : request_(std::move(request)), type_count_(type_count) {
  const auto name = [&](std::string_view item) { return list_item(list, item); };
  names_ = {name("bundles"),     name("edges"),       name("angles"),      name("bundle_centre"),
            name("bundle_type"), name("bundle_size"), name("edge_bundle"), name("edge_neighbor"),
            name("edge_vector"), name("edge_place"),  name("angle_first"), name("angle_second")};
}

void ListBuilder::start(std::size_t chunk_count) {
  chunk_count_ = chunk_count;
  if (chunks_.size() < chunk_count) chunks_.resize(chunk_count);
  for (Chunk& chunk : chunks()) {
    chunk.bundles.clear();
    chunk.edges.clear();
    chunk.degrees.clear();
  }
}

void ListBuilder::add(std::size_t chunk, std::int32_t centre, Candidates& candidates,
                      const Places& places) {
  Chunk& target = chunks_[chunk];
  const std::size_t before = target.edges.size();
  std::int32_t open_type = -1;
  candidates.choose(request_.rule, type_count_);
  candidates.for_each_chosen([&](const Neighbor& neighbor, std::int32_t type) {
    if (std::exchange(open_type, type) != type) target.bundles.push_back({centre, type, 0});
    ++target.bundles.back().size;
    target.edges.emplace_back(neighbor).atom = places.of(neighbor.atom);
  });
  target.degrees.push_back(static_cast<std::int32_t>(target.edges.size() - before));
}

void ListBuilder::add_counted(std::size_t chunk, std::int32_t centre, std::int32_t centre_type,
                              std::span<const std::int32_t> counts) {
  Chunk& target = chunks_[chunk];
  std::int32_t& degree = target.degrees.emplace_back(0);
  for (std::int32_t type = 0; type < type_count_; ++type) {
    if (counts[type] == 0 || request_.rule.excludes(centre_type, type, type_count_)) continue;
    target.bundles.push_back({centre, type, counts[type]});
    degree += counts[type];
  }
}

void ListBuilder::number_bundles() {
  const bool by_type = request_.order == EdgeOrder::by_type;
  next_bundle_.assign(by_type ? type_count_ : 1, 0);
  next_edge_.assign(next_bundle_.size(), 0);
  for (const Chunk& chunk : chunks()) {
    for (const Bundle& bundle : chunk.bundles) {
      ++next_bundle_[by_type ? bundle.type : 0];
      next_edge_[by_type ? bundle.type : 0] += bundle.size;
    }
  }
  bundle_count_ = counts_to_starts(next_bundle_);
  edge_count_ = counts_to_starts(next_edge_);
  for (Chunk& chunk : chunks()) {
    for (Bundle& bundle : chunk.bundles) {
      const std::int32_t group = by_type ? bundle.type : 0;
      bundle.number = static_cast<std::int32_t>(next_bundle_[group]++);
      bundle.first_edge = static_cast<std::int32_t>(next_edge_[group]);
      next_edge_[group] += bundle.size;
    }
  }
}

void ListBuilder::number_angles() {
  angle_count_ = 0;
  for (Chunk& chunk : chunks()) {
    chunk.first_angle = angle_count_;
    for (const std::int64_t degree : chunk.degrees) angle_count_ += degree * degree;
    check_count(angle_count_);
  }
}

ListBuilder::EdgeArrays ListBuilder::feed_bundles(Feeds& feeds) {
  number_bundles();
  const auto bundle_centre = feeds.reset<std::int32_t>(names_.bundle_centre, {bundle_count_});
  const auto bundle_type = feeds.reset<std::int32_t>(names_.bundle_type, {bundle_count_});
  const auto bundle_size = feeds.reset<std::int32_t>(names_.bundle_size, {bundle_count_});
  for (const Chunk& chunk : chunks()) {
    for (const Bundle& bundle : chunk.bundles) {
      bundle_centre[bundle.number] = bundle.centre;
      bundle_type[bundle.number] = bundle.type;
      bundle_size[bundle.number] = bundle.size;
    }
  }
  feeds.extents[names_.bundles] = bundle_count_;
  feeds.extents[names_.edges] = edge_count_;
  EdgeArrays arrays{feeds.reset(names_.edge_bundle, DType::int32, {edge_count_}),
                    feeds.reset(names_.edge_neighbor, DType::int32, {edge_count_}),
                    feeds.reset(names_.edge_vector, DType::float64, {edge_count_, 3})};
  if (request_.wider) arrays.place = feeds.reset(names_.edge_place, DType::int32, {edge_count_});
  if (!request_.angles) return arrays;
  number_angles();
  feeds.extents[names_.angles] = angle_count_;
  arrays.angle_first = feeds.reset(names_.angle_first, DType::int32, {angle_count_});
  arrays.angle_second = feeds.reset(names_.angle_second, DType::int32, {angle_count_});
  return arrays;
}

void ListBuilder::feed(Feeds& feeds) {
  const EdgeArrays arrays = feed_bundles(feeds);
  const auto edge_bundle = arrays.bundle.as<std::int32_t>();
  const auto edge_neighbor = arrays.neighbor.as<std::int32_t>();
  const auto edge_vector = arrays.vector.as<double>();
  parallel_for(std::ssize(chunks()), [&](std::int64_t index) {
    auto neighbor = chunks_[index].edges.begin();
    for (const Bundle& bundle : chunks_[index].bundles) {
      for (std::int64_t edge = bundle.first_edge; edge < bundle.first_edge + bundle.size;
           ++edge, ++neighbor) {
        edge_bundle[edge] = bundle.number;
        edge_neighbor[edge] = neighbor->atom;
        std::ranges::copy(neighbor->vector, &edge_vector[3 * edge]);
      }
    }
  });
  if (request_.angles) fill_angles(arrays);
}

void ListBuilder::fill_angles(const EdgeArrays& arrays) {
  const auto first = arrays.angle_first.as<std::int32_t>();
  const auto second = arrays.angle_second.as<std::int32_t>();
  parallel_for(std::ssize(chunks()), [&](std::int64_t index) {
    const Chunk& chunk = chunks_[index];
    if (chunk.bundles.empty()) return;
    std::int64_t angle = chunk.first_angle;
    std::int32_t begin = chunk.bundles[0].first_edge;
    for (const std::int32_t degree : chunk.degrees) {
      for (std::int32_t edge = begin; edge < begin + degree; ++edge, angle += degree) {
        std::ranges::fill(first.subspan(angle, degree), edge);
        std::iota(second.begin() + angle, second.begin() + angle + degree, begin);
      }
      begin += degree;
    }
  });
}

void ListBuilder::feed_places(Feeds& feeds, const ListBuilder& wider) const {
  const auto place = feeds.reset<std::int32_t>(names_.edge_place, {edge_count_});
  parallel_for(static_cast<std::int64_t>(chunk_count_), [&](std::int64_t index) {
    // An atom's edges come in the same order in both lists.
    const Chunk& own = chunks_[index];
    const Chunk& other = wider.chunks_[index];
    std::int32_t edge = 0;
    std::int32_t other_begin = 0;
    for (std::size_t atom = 0; atom < own.degrees.size(); other_begin += other.degrees[atom++]) {
      std::int32_t match = other_begin;
      for (const std::int32_t end = edge + own.degrees[atom]; edge < end; ++edge, ++match) {
        while (other.edges[match].vector != own.edges[edge].vector ||
               other.edges[match].atom != own.edges[edge].atom) {
          ++match;
        }
        place[own.bundles[0].first_edge + edge] = other.bundles[0].first_edge + match;
      }
    }
  });
}

}  // namespace deepwell
