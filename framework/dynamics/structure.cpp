#include "deepwell/dynamics/structure.h"

#include <algorithm>
#include <numbers>

#include "deepwell/atoms/geometry_limits.h"
#include "deepwell/base/error.h"
#include "deepwell/dynamics/vectors.h"

namespace deepwell {
namespace {

double sphere_volume(double radius) { return 4 * std::numbers::pi / 3 * radius * radius * radius; }

}  // namespace

Bonds find_bonds(const Frame& frame, std::span<const double> radii) {
  double largest = kMinDistance;
  for (const std::int32_t type : frame.types) {
    if (type < 0 || type >= std::ssize(radii)) throw Error("type {} has no radius", type);
    largest = std::max(largest, radii[type]);
  }
  NeighborSearch search;
  search.prepare(frame, 2 * largest);
  Bonds bonds(frame.size());
  for (std::int32_t atom = 0; atom < frame.size(); ++atom) {
    search.find(atom, bonds[atom]);
    std::erase_if(bonds[atom], [&](const Neighbor& other) {
      return other.distance >= radii[frame.types[atom]] + radii[frame.types[other.atom]];
    });
  }
  return bonds;
}

std::vector<Vector3> whole_molecules(const Frame& frame, const Bonds& bonds) {
  std::vector<Vector3> placed = frame.positions;
  std::vector<bool> reached(placed.size());
  for (std::int32_t first = 0; first < frame.size(); ++first) {
    if (reached[first]) continue;
    reached[first] = true;
    std::vector<std::int32_t> members{first};
    Vector3 middle{};
    bool is_endless = false;
    for (std::size_t next = 0; next < members.size(); ++next) {
      const std::int32_t atom = members[next];
      view(middle) += view(placed[atom]);
      for (const Neighbor& other : bonds[atom]) {
        const Eigen::Vector3d there = view(placed[atom]) + view(other.vector);
        if (reached[other.atom]) {
          is_endless |= (there - view(placed[other.atom])).norm() > kMinPeriod / 2;
          continue;
        }
        reached[other.atom] = true;
        view(placed[other.atom]) = there;
        members.push_back(other.atom);
      }
    }
    view(middle) /= static_cast<double>(members.size());
    const Vector3 inside = frame.cell.wrapped(middle);
    for (const std::int32_t atom : members) {
      view(placed[atom]) += view(inside) - view(middle);
      if (is_endless) placed[atom] = frame.cell.wrapped(placed[atom]);
    }
  }
  return placed;
}

std::vector<std::vector<double>> radial_distributions(const Frame& frame,
                                                      std::span<const TypePair> pairs, double range,
                                                      std::int32_t bins) {
  if (bins < 1) throw Error("a distribution cannot have {} bins", bins);
  NeighborSearch search;
  search.prepare(frame, range);
  const double width = range / bins;
  std::vector distributions(pairs.size(), std::vector<double>(bins));
  std::vector<Neighbor> found;
  for (std::int32_t atom = 0; atom < frame.size(); ++atom) {
    found.clear();
    search.find(atom, found);
    for (const Neighbor& other : found) {
      const TypePair types{frame.types[atom], frame.types[other.atom]};
      const auto bin = static_cast<std::int32_t>(other.distance / width);
      for (std::size_t pair = 0; pair < pairs.size() && bin < bins; ++pair) {
        if (pairs[pair] == types) ++distributions[pair][bin];
      }
    }
  }

  const bool is_bulk = std::ranges::count(frame.cell.periodic, true) == 3;
  const double volume = is_bulk ? frame.cell.volume() : sphere_volume(range);
  for (std::size_t pair = 0; pair < pairs.size(); ++pair) {
    double pairs_per_volume = 1 / volume;
    for (const std::int32_t type : pairs[pair])
      pairs_per_volume *= static_cast<double>(std::ranges::count(frame.types, type));
    for (std::int32_t bin = 0; bin < bins && pairs_per_volume > 0; ++bin) {
      distributions[pair][bin] /=
          pairs_per_volume * (sphere_volume((bin + 1) * width) - sphere_volume(bin * width));
    }
  }
  return distributions;
}

}  // namespace deepwell
