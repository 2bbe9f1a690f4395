#include "deepwell/dynamics/skin_list.h"

#include "deepwell/atoms/images.h"
#include "deepwell/base/error.h"
#include "deepwell/dynamics/vectors.h"

namespace deepwell {

const Domain& SkinList::update(const Frame& frame) {
  domain_.atoms.origin = frame.origin;
  domain_.atoms.fields = frame.fields;
  if (!serves(frame)) {
    searched_ = {};
    add_images(frame);
    search();
    searched_ = frame;
    ++searches_;
  }
  for (std::size_t atom = 0; atom < sources_.size(); ++atom) {
    view(domain_.atoms.positions[atom]) =
        view(frame.positions[sources_[atom]]) + view(shifts_[atom]);
  }
  return domain_;
}

bool SkinList::serves(const Frame& frame) const {
  if (frame.types != searched_.types || frame.cell.vectors != searched_.cell.vectors ||
      frame.cell.periodic != searched_.cell.periodic) {
    return false;
  }
  for (std::size_t atom = 0; atom < frame.positions.size(); ++atom) {
    const double moved = (view(frame.positions[atom]) - view(searched_.positions[atom])).norm();
    if (!(moved <= skin_ / 2)) return false;
  }
  return true;
}

void SkinList::add_images(const Frame& frame) {
  Images images;
  within(frame.origin, [&] { images.unfold(frame.positions, frame.cell, cutoff_ + skin_); });
  Frame& atoms = domain_.atoms;
  atoms.types.clear();
  atoms.positions.clear();
  sources_.clear();
  shifts_.clear();
  const auto add = [&](std::int32_t source, const Vector3& position) {
    atoms.types.push_back(frame.types[source]);
    atoms.positions.push_back(position);
    sources_.push_back(source);
    view(shifts_.emplace_back()) = view(position) - view(frame.positions[source]);
  };
  domain_.own_count = static_cast<std::int32_t>(frame.size());
  for (std::int32_t atom = 0; atom < domain_.own_count; ++atom) add(atom, images.centres[atom]);
  for (const auto& [position, source] : images.all) {
    if (position != images.centres[source]) add(source, position);
  }
  domain_.owners = std::span(sources_).subspan(domain_.own_count);
  domain_.first_type = frame.types.empty() ? 0 : frame.types[0];
}

void SkinList::search() {
  NeighborSearch search;
  search.prepare(domain_.atoms, cutoff_ + skin_);
  counts_.clear();
  entries_.clear();
  std::vector<Neighbor> found;
  for (std::int32_t atom = 0; atom < domain_.own_count; ++atom) {
    found.clear();
    search.find(atom, found);
    counts_.push_back(static_cast<std::int32_t>(found.size()));
    for (const Neighbor& neighbor : found) entries_.push_back(neighbor.atom);
  }
  starts_.clear();
  const std::int32_t* start = entries_.data();
  for (const std::int32_t count : counts_) {
    starts_.push_back(start);
    start += count;
  }
  domain_.neighbor_counts = counts_;
  domain_.neighbors = starts_;
}

}  // namespace deepwell
