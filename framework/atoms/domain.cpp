#include "deepwell/atoms/domain.h"

#include <fmt/ranges.h>

#include <cmath>

#include "deepwell/atoms/geometry_limits.h"
#include "deepwell/base/error.h"

namespace deepwell {
namespace {

void check_domain(const Domain& domain) {
  const Frame& atoms = domain.atoms;
  const std::size_t own = domain.own_count;
  if (atoms.positions.size() != atoms.types.size() || own > atoms.types.size()) {
    throw Error("{} own atoms among {} types and {} positions", domain.own_count, atoms.size(),
                atoms.positions.size());
  }
  if (domain.neighbor_counts.size() != domain.neighbors.size() ||
      (!domain.neighbors.empty() && domain.neighbors.size() != own)) {
    throw Error("the neighbour list does not cover the {} own atoms", own);
  }
  for (std::int64_t atom = 0; atom < atoms.size(); ++atom) {
    if (atoms.types[atom] < 0 || has_usable_coordinates(atoms.positions[atom])) continue;
    throw Error("atom {} is at {}, but coordinates must be finite and within {:g} Å", atom,
                atoms.positions[atom], kMaxCoordinate);
  }
}

}  // namespace

void DomainSearch::prepare(const Domain& domain, double cutoff) {
  const Frame& atoms = domain.atoms;
  within(atoms.origin, [&] { check_domain(domain); });
  domain_ = &domain;
  cutoff_ = cutoff;
  if (!domain.neighbors.empty()) return;

  present_.origin = atoms.origin;
  present_.cell = atoms.cell;
  present_.positions.clear();
  source_.clear();
  place_.resize(atoms.size());
  for (std::int32_t atom = 0; atom < atoms.size(); ++atom) {
    if (atoms.types[atom] < 0) continue;
    place_[atom] = static_cast<std::int32_t>(source_.size());
    source_.push_back(atom);
    present_.positions.push_back(atoms.positions[atom]);
  }
  search_.prepare(present_, cutoff);
}

void DomainSearch::find(std::int32_t centre, std::vector<Neighbor>& found) const {
  if (!domain_->neighbors.empty()) return find_in_list(centre, found);
  const std::size_t before = found.size();
  search_.find(place_[centre], found);
  for (Neighbor& neighbor : std::span(found).subspan(before))
    neighbor.atom = source_[neighbor.atom];
}

void DomainSearch::find_in_list(std::int32_t centre, std::vector<Neighbor>& found) const {
  const Frame& atoms = domain_->atoms;
  const std::int32_t count = domain_->neighbor_counts[centre];
  if (count < 0 || (count > 0 && domain_->neighbors[centre] == nullptr)) {
    throw Error("{}: atom {} has no list of its {} neighbours", atoms.origin, centre, count);
  }
  const std::size_t before = found.size();
  found.resize(before + count);
  const auto [x, y, z] = atoms.positions[centre];
  const double squared_cutoff = cutoff_ * cutoff_;
  std::size_t end = before;
  for (const std::int32_t entry : std::span(domain_->neighbors[centre], count)) {
    const std::int32_t atom = entry & domain_->neighbor_mask;
    if (atom < 0 || atom >= atoms.size()) [[unlikely]] {
      throw Error("{}: atom {} has the neighbour {}, but there are {} atoms", atoms.origin, centre,
                  atom, atoms.size());
    }
    const Vector3& there = atoms.positions[atom];
    const Vector3 vector{there[0] - x, there[1] - y, there[2] - z};
    const double squared = vector[0] * vector[0] + vector[1] * vector[1] + vector[2] * vector[2];
    // Every entry is written and only near ones are kept: a branch here would be unpredictable.
    found[end] = {vector, squared, atom};
    end += static_cast<int>(squared <= squared_cutoff) & static_cast<int>(atoms.types[atom] >= 0);
  }
  found.resize(end);

  for (Neighbor& neighbor : std::span(found).subspan(before)) {
    neighbor.distance = std::sqrt(neighbor.distance);
    if (neighbor.distance >= kMinDistance) continue;
    throw Error("{}: atoms {} and {} coincide ({:.2g} Å apart)", atoms.origin, centre,
                neighbor.atom, neighbor.distance);
  }
}

}  // namespace deepwell
