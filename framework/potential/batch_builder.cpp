#include "deepwell/potential/batch_builder.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <utility>

#include "deepwell/atoms/virtual_atoms.h"
#include "deepwell/base/error.h"
#include "deepwell/base/log.h"
#include "deepwell/base/threads.h"

namespace deepwell {
namespace {

void check_table_start(const Candidates& chosen, double start, const Frame& frame,
                       std::int32_t centre) {
  if (start <= 0) return;
  chosen.for_each_chosen([&](const Neighbor& neighbor, std::int32_t /*type*/) {
    if (neighbor.distance >= start) return;
    throw Error("{}: atoms {} and {} are {:.6g} Å apart, but the pair table starts at {} Å",
                frame.origin, centre, neighbor.atom, neighbor.distance, start);
  });
}

}  // namespace

void TruncationNotice::give(std::string_view fact) const {
  if (!given_->exchange(true))
    log_warning("{}. The farthest are dropped, wherever that happens.", fact);
}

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

BatchBuilder::BatchBuilder(const Batch& batch, Plan plan)
    : plan_(std::move(plan)),
      virtual_scales_(*batch.virtual_scales),
      list_types_(virtual_scales_.empty() ? plan_.types : with_virtual_types(plan_.types)) {
  for (const ListRequest& request : *batch.lists) {
    lists_.emplace_back(request, lists_.size(), list_types_.count);
    cutoff_ = std::max(cutoff_, request.rule.cutoff);
  }
  for (const NeighborRule& limit : plan_.limits) cutoff_ = std::max(cutoff_, limit.cutoff);
  for (const Field& field : plan_.fields) presence_inputs_.push_back(presence_input(field));
}

Feeds& BatchBuilder::build(FrameList frames) {
  surroundings_ = nullptr;
  order_atoms(frames);
  feed_fields(frames);
  if (!virtual_scales_.empty()) frames = add_virtual_atoms(frames);
  if (cutoff_ == 0) return feeds_;  // Nothing has asked for neighbours.
  if (searches_.size() < frames.size()) searches_.resize(frames.size());
  parallel_for(std::ssize(frames),
               [&](std::int64_t frame) { searches_[frame].prepare(*frames[frame], cutoff_); });
  const BinnedFrames binned{frames, searches_, atoms_, first_atom_, place_, list_types_.count};
  const bool is_done = device_search_ && virtual_scales_.empty() &&
                       device_search_->make_lists(binned, plan_.limits, lists_, feeds_);
  if (!is_done) make_lists(frames);
  return feeds_;
}

Feeds& BatchBuilder::build(const Frame& frame, const Surroundings& surroundings) {
  if (!virtual_scales_.empty()) throw Error("a model with spin needs whole frames");
  surroundings_ = &surroundings;
  const std::array frames{&frame};
  order_atoms(frames);
  feed_fields(frames);
  outer_place_.resize(surroundings.originals.size());
  std::ranges::transform(surroundings.originals, outer_place_.begin(),
                         [&](std::int32_t original) { return place_[original]; });
  make_lists(frames);
  return feeds_;
}

void BatchBuilder::feed_fields(FrameList frames) {
  for (std::size_t index = 0; index < plan_.fields.size(); ++index) {
    feed_field(frames, plan_.fields[index], presence_inputs_[index]);
  }
}

void BatchBuilder::make_lists(FrameList frames) {
  overflowing_.assign((atoms_.size() + kChunkAtoms - 1) / kChunkAtoms, std::nullopt);
  for (ListBuilder& list : lists_) list.start(overflowing_.size());
  parallel_ranges(std::ssize(atoms_), kChunkAtoms, [&](std::int64_t begin, std::int64_t end) {
    const std::size_t chunk = begin / kChunkAtoms;
    for (auto centre = static_cast<std::int32_t>(begin); centre < end; ++centre) {
      Candidates& candidates = candidates_of(frames, centre);
      if (!warned_ && !overflowing_[chunk] && exceeded_limit(candidates) != nullptr) {
        overflowing_[chunk] = centre;
      }
      const Atom atom = atoms_[centre];
      const Places places = places_in(atom.frame);
      for (ListBuilder& list : lists_) {
        list.add(chunk, centre, candidates, places);
        check_table_start(candidates, list.request().table_start, *frames[atom.frame],
                          given_number(atom));
      }
    }
  });
  for (const std::optional<std::int32_t> centre : overflowing_) {
    if (centre && !warned_) report_overflow(frames, *centre);
  }

  for (ListBuilder& list : lists_) list.feed(feeds_);
  for (const ListBuilder& list : lists_) {
    if (const auto wider = list.request().wider) list.feed_places(feeds_, lists_[*wider]);
  }
}

void BatchBuilder::order_atoms(FrameList frames) {
  next_.assign(plan_.types.count, 0);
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
  const auto first_type = feeds_.reset<std::int32_t>("frame_first_type", {std::ssize(frames)});
  feeds_.extents["frames"] = std::ssize(frames);
  feeds_.extents["atoms"] = count;

  atoms_.resize(count);
  place_.resize(count);
  first_atom_.clear();
  std::int32_t source = 0;
  for (std::int32_t frame = 0; frame < std::ssize(frames); ++frame) {
    const std::vector<std::int32_t>& types = frames[frame]->types;
    first_atom_.push_back(source);
    first_type[frame] = types.empty() ? 0 : types[0];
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

FrameList BatchBuilder::add_virtual_atoms(FrameList frames) {
  if (doubled_.size() < frames.size()) doubled_.resize(frames.size());
  doubled_list_.resize(frames.size());
  for (std::size_t frame = 0; frame < frames.size(); ++frame) {
    deepwell::add_virtual_atoms(*frames[frame], virtual_scales_, doubled_[frame]);
    doubled_list_[frame] = &doubled_[frame];
    first_atom_[frame] *= 2;
  }
  // Their types follow the real ones, so they repeat the order of the real atoms.
  const std::size_t real_count = atoms_.size();
  atoms_.resize(2 * real_count);
  place_.resize(2 * real_count);
  for (std::size_t place = 0; place < real_count; ++place) {
    const auto [frame, index] = atoms_[place];
    atoms_[real_count + place] = {frame, index + static_cast<std::int32_t>(frames[frame]->size())};
  }
  for (std::int32_t place = 0; place < std::ssize(atoms_); ++place) {
    place_[first_atom_[atoms_[place].frame] + atoms_[place].index] = place;
  }
  return FrameList(doubled_list_);
}

Places BatchBuilder::places_in(std::int32_t frame) const {
  if (surroundings_ == nullptr) return {&place_[first_atom_[frame]]};
  if (!outer_place_.empty()) return {outer_place_.data()};
  return {.offset = static_cast<std::int32_t>(atoms_.size())};
}

std::int32_t BatchBuilder::given_number(Atom atom) const {
  return surroundings_ != nullptr ? surroundings_->centres[atom.index] : atom.index;
}

Candidates& BatchBuilder::candidates_of(FrameList frames, std::int32_t centre) const {
  thread_local Candidates candidates;
  const Atom atom = atoms_[centre];
  if (surroundings_ != nullptr) {
    candidates.find(surroundings_->search, given_number(atom), surroundings_->types,
                    list_types_.count, cutoff_);
    return candidates;
  }
  const auto search = [&](std::int32_t index, std::vector<Neighbor>& found) {
    searches_[atom.frame].find(index, found);
  };
  candidates.find(search, atom.index, frames[atom.frame]->types, list_types_.count, cutoff_);
  if (!virtual_scales_.empty())
    candidates.join_real_atoms(atom.index, frames[atom.frame]->positions);
  return candidates;
}

const NeighborRule* BatchBuilder::exceeded_limit(Candidates& candidates) const {
  for (const NeighborRule& limit : plan_.limits) {
    if (candidates.choose(limit, list_types_.count)) return &limit;
  }
  return nullptr;
}

void BatchBuilder::report_overflow(FrameList frames, std::int32_t centre) {
  Candidates& candidates = candidates_of(frames, centre);
  const NeighborRule& limit = *exceeded_limit(candidates);
  const bool by_type = !limit.capacity_by_type.empty();
  Integers counts(by_type ? list_types_.count : 1);
  candidates.choose({.cutoff = limit.cutoff}, list_types_.count);
  candidates.for_each_chosen(
      [&](const Neighbor&, std::int32_t type) { ++counts[by_type ? type : 0]; });

  std::vector<std::string> names = list_types_.names;
  while (std::ssize(names) < list_types_.count) names.push_back(std::to_string(names.size()));
  const Atom atom = atoms_[centre];
  const std::string fact = fmt::format(
      "{}: atom {} has {} within {} Å, but sel is {}", frames[atom.frame]->origin,
      given_number(atom),
      by_type ? fmt::format("{} neighbours of types [{}]", counts, fmt::join(names, ", "))
              : fmt::format("{} neighbours", counts[0]),
      limit.cutoff,
      by_type ? fmt::to_string(limit.capacity_by_type) : std::to_string(limit.capacity));
  if (plan_.overflow == Overflow::fail) {
    throw Error("{}. Raise sel, set it to \"auto\", or set model.truncate_neighbors", fact);
  }
  plan_.notice.give(fact);
  warned_ = true;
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
