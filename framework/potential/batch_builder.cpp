#include "deepwell/potential/batch_builder.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "deepwell/base/error.h"
#include "deepwell/base/log.h"
#include "deepwell/base/threads.h"
#include "deepwell/potential/batch.h"

namespace deepwell {
namespace {

constexpr std::int64_t kChunkAtoms = 16;

/// Turns counts into the position at which each group starts. Returns the total.
std::int64_t counts_to_starts(std::vector<std::int64_t>& counts) {
  std::int64_t total = 0;
  for (std::int64_t& count : counts) total += std::exchange(count, total);
  if (total > std::numeric_limits<std::int32_t>::max()) {
    throw Error("a batch holds at most 2^31 atoms or edges, not {}", total);
  }
  return total;
}

void count_by_type(const Frame& frame, const std::vector<Neighbor>& neighbors,
                   std::vector<std::int64_t>& counts) {
  std::ranges::fill(counts, 0);
  for (const Neighbor& neighbor : neighbors) ++counts[frame.types[neighbor.atom]];
}

}  // namespace

std::vector<FrameList> in_batches(FrameList frames, std::int64_t atoms) {
  std::vector<FrameList> batches;
  while (!frames.empty()) {
    std::size_t count = 0;
    for (std::int64_t held = 0; count < frames.size() && held < atoms; ++count) {
      held += frames[count]->size();
    }
    batches.push_back(frames.first(count));
    frames = frames.subspan(count);
  }
  return batches;
}

BatchBuilder::BatchBuilder(NeighborRule rule, std::vector<std::string> type_names,
                           std::vector<Field> fields, Overflow overflow)
    : rule_(std::move(rule)),
      type_names_(std::move(type_names)),
      fields_(std::move(fields)),
      overflow_(overflow) {
  for (const Field& field : fields_) presence_inputs_.push_back(presence_input(field));
}

Feeds& BatchBuilder::build(FrameList frames) {
  order_atoms(frames);
  if (searches_.size() < frames.size()) searches_.resize(frames.size());
  parallel_for(std::ssize(frames),
               [&](std::int64_t frame) { searches_[frame].prepare(*frames[frame], rule_.cutoff); });

  const std::size_t chunk_count = (atoms_.size() + kChunkAtoms - 1) / kChunkAtoms;
  if (chunks_.size() < chunk_count) chunks_.resize(chunk_count);
  parallel_ranges(std::ssize(atoms_), kChunkAtoms, [&](std::int64_t begin, std::int64_t end) {
    Chunk& chunk = chunks_[begin / kChunkAtoms];
    chunk.bundles.clear();
    chunk.edges.clear();
    chunk.overflowing_atom.reset();
    for (auto centre = static_cast<std::int32_t>(begin); centre < end; ++centre) {
      find_edges(frames, centre, chunk);
    }
  });
  const std::span<Chunk> chunks(chunks_.data(), chunk_count);
  for (const Chunk& chunk : chunks) {
    if (chunk.overflowing_atom && !warned_) report_overflow(frames, *chunk.overflowing_atom);
  }

  feed_edges(chunks);
  for (std::size_t index = 0; index < fields_.size(); ++index) {
    feed_field(frames, fields_[index], presence_inputs_[index]);
  }
  return feeds_;
}

void BatchBuilder::order_atoms(FrameList frames) {
  next_.assign(rule_.capacity.size(), 0);
  for (const Frame* frame : frames) {
    if (frame->positions.size() != frame->types.size()) {
      throw Error("{}: {} types for {} positions", frame->origin, frame->size(),
                  frame->positions.size());
    }
    for (const std::int32_t type : frame->types) {
      if (type < 0 || type >= std::ssize(next_)) {
        throw Error("{}: an atom has type {}, but the model has {} types", frame->origin, type,
                    next_.size());
      }
      ++next_[type];
    }
  }
  const std::int64_t count = counts_to_starts(next_);
  const auto atom_type = feeds_.reset<std::int32_t>("atom_type", {count});
  const auto atom_frame = feeds_.reset<std::int32_t>("atom_frame", {count});
  const auto atom_source = feeds_.reset<std::int32_t>("atom_source", {count});
  feeds_.extents["frames"] = std::ssize(frames);
  feeds_.extents["atoms"] = count;

  atoms_.resize(count);
  place_.resize(count);
  first_atom_.clear();
  std::int32_t source = 0;
  for (std::int32_t frame = 0; frame < std::ssize(frames); ++frame) {
    const std::vector<std::int32_t>& types = frames[frame]->types;
    first_atom_.push_back(source);
    for (std::int32_t index = 0; index < std::ssize(types); ++index, ++source) {
      const auto place = static_cast<std::int32_t>(next_[types[index]]++);
      atoms_[place] = {frame, index};
      place_[source] = place;
      atom_type[place] = types[index];
      atom_frame[place] = frame;
      atom_source[place] = source;
    }
  }
}

void BatchBuilder::find_edges(FrameList frames, std::int32_t centre, Chunk& chunk) const {
  thread_local std::vector<Neighbor> neighbors;
  thread_local std::vector<std::uint64_t> keys;
  const Atom atom = atoms_[centre];
  const Frame& frame = *frames[atom.frame];
  neighbors.clear();
  searches_[atom.frame].find(atom.index, neighbors);
  if (truncate(frame, neighbors) && !chunk.overflowing_atom) chunk.overflowing_atom = centre;

  // Sorting integers is several times faster: type, rounded distance and position, in 16, 16 and
  // 32 bits. The order by distance only has to keep similar edges together.
  const std::size_t first_pair = frame.types[atom.index] * rule_.capacity.size();
  const double scale = 65535 / rule_.cutoff;
  keys.clear();
  for (std::uint64_t position = 0; position < neighbors.size(); ++position) {
    const std::uint64_t type = frame.types[neighbors[position].atom];
    if (!rule_.excluded.empty() && rule_.excluded[first_pair + type]) continue;
    const std::uint64_t distance = static_cast<std::uint16_t>(neighbors[position].distance * scale);
    keys.push_back(type << 48 | distance << 32 | position);
  }
  std::ranges::sort(keys);

  std::int32_t open_type = -1;
  for (const std::uint64_t key : keys) {
    const auto type = static_cast<std::int32_t>(key >> 48);
    if (std::exchange(open_type, type) != type) chunk.bundles.push_back({centre, type, 0});
    ++chunk.bundles.back().size;
    Neighbor& edge = chunk.edges.emplace_back(neighbors[static_cast<std::uint32_t>(key)]);
    edge.atom = place_[first_atom_[atom.frame] + edge.atom];
  }
}

/// Returns whether a neighbour was lost. A type of capacity 0 is left out on purpose, and not lost.
bool BatchBuilder::truncate(const Frame& frame, std::vector<Neighbor>& neighbors) const {
  thread_local std::vector<std::int64_t> counts;
  const std::vector<std::int64_t>& capacity = rule_.capacity;
  counts.resize(capacity.size());
  count_by_type(frame, neighbors, counts);
  if (std::ranges::equal(counts, capacity, std::less_equal())) return false;

  std::ranges::stable_sort(neighbors, {}, &Neighbor::distance);
  const std::int64_t total = std::reduce(capacity.begin(), capacity.end());
  std::ranges::fill(counts, 0);
  bool lost = false;
  std::size_t kept = 0;
  for (std::int64_t rank = 0; rank < std::ssize(neighbors); ++rank) {
    const std::int32_t type = frame.types[neighbors[rank].atom];
    if (rank < total && counts[type]++ < capacity[type]) {
      neighbors[kept++] = neighbors[rank];
    } else {
      lost |= capacity[type] > 0;
    }
  }
  neighbors.resize(kept);
  return lost;
}

void BatchBuilder::report_overflow(FrameList frames, std::int32_t centre) {
  const Atom atom = atoms_[centre];
  std::vector<Neighbor> neighbors;
  searches_[atom.frame].find(atom.index, neighbors);
  std::vector<std::int64_t> counts(rule_.capacity.size());
  count_by_type(*frames[atom.frame], neighbors, counts);
  const std::string fact =
      fmt::format("{}: atom {} has {} neighbours of types [{}] within {} Å, but sel is {}",
                  frames[atom.frame]->origin, atom.index, counts, fmt::join(type_names_, ", "),
                  rule_.cutoff, rule_.capacity);
  if (overflow_ == Overflow::fail) {
    throw Error("{}. Raise sel, set it to \"auto\", or set model.truncate_neighbors", fact);
  }
  log_warning("{}. The farthest are dropped, here and wherever else it happens.", fact);
  warned_ = true;
}

void BatchBuilder::feed_edges(std::span<Chunk> chunks) {
  next_.assign(rule_.capacity.size(), 0);
  next_edge_.assign(rule_.capacity.size(), 0);
  for (const Chunk& chunk : chunks) {
    for (const Bundle& bundle : chunk.bundles) {
      ++next_[bundle.type];
      next_edge_[bundle.type] += bundle.size;
    }
  }
  const std::int64_t bundles = counts_to_starts(next_);
  const std::int64_t edges = counts_to_starts(next_edge_);
  for (Chunk& chunk : chunks) {
    for (Bundle& bundle : chunk.bundles) {
      bundle.number = static_cast<std::int32_t>(next_[bundle.type]++);
      bundle.first_edge = next_edge_[bundle.type];
      next_edge_[bundle.type] += bundle.size;
    }
  }

  const auto bundle_centre = feeds_.reset<std::int32_t>("bundle_centre", {bundles});
  const auto bundle_type = feeds_.reset<std::int32_t>("bundle_type", {bundles});
  const auto bundle_size = feeds_.reset<std::int32_t>("bundle_size", {bundles});
  const auto edge_bundle = feeds_.reset<std::int32_t>("edge_bundle", {edges});
  const auto edge_neighbor = feeds_.reset<std::int32_t>("edge_neighbor", {edges});
  const auto edge_vector = feeds_.reset<double>("edge_vector", {edges, 3});
  feeds_.extents["bundles"] = bundles;
  feeds_.extents["edges"] = edges;
  parallel_for(std::ssize(chunks), [&](std::int64_t index) {
    auto neighbor = chunks[index].edges.begin();
    for (const Bundle& bundle : chunks[index].bundles) {
      bundle_centre[bundle.number] = bundle.centre;
      bundle_type[bundle.number] = bundle.type;
      bundle_size[bundle.number] = bundle.size;
      for (auto edge = bundle.first_edge; edge < bundle.first_edge + bundle.size;
           ++edge, ++neighbor) {
        edge_bundle[edge] = bundle.number;
        edge_neighbor[edge] = neighbor->atom;
        std::ranges::copy(neighbor->vector, &edge_vector[3 * edge]);
      }
    }
  });
}

void BatchBuilder::feed_field(FrameList frames, const Field& field, const std::string& presence) {
  const std::int64_t rows = field.per_atom ? std::ssize(atoms_) : std::ssize(frames);
  const auto values = feeds_.reset<double>(field.name, {rows, field.width});
  const auto present = feeds_.reset<double>(presence, {std::ssize(frames)});
  std::ranges::fill(values, 0);
  for (std::int64_t frame = 0; frame < std::ssize(frames); ++frame) {
    const std::vector<double>* given = frames[frame]->find(field.name);
    present[frame] = given == nullptr ? 0 : 1;
    if (given == nullptr) continue;
    const std::int64_t given_rows = field.per_atom ? frames[frame]->size() : 1;
    if (std::ssize(*given) != given_rows * field.width) {
      throw Error("{}: {} has {} numbers, not {}", frames[frame]->origin, field.name, given->size(),
                  given_rows * field.width);
    }
    for (std::int64_t row = 0; row < given_rows; ++row) {
      const std::int64_t place = field.per_atom ? place_[first_atom_[frame] + row] : frame;
      std::copy_n(&(*given)[row * field.width], field.width, &values[place * field.width]);
    }
  }
}

}  // namespace deepwell
