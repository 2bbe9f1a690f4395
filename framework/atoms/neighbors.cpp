#include "deepwell/atoms/neighbors.h"

#include <Eigen/Core>
#include <algorithm>
#include <string>

#include "deepwell/atoms/geometry_limits.h"
#include "deepwell/atoms/image_grid.h"
#include "deepwell/atoms/images.h"
#include "deepwell/base/error.h"

namespace deepwell {

struct NeighborSearch::Bins {
  std::string origin;
  double cutoff = 0;
  std::int64_t atom_count = 0;  // Zero unless the last frame was accepted.
  std::int64_t real_count = 0;
  Images images;
  ImageGrid grid;
};

NeighborSearch::NeighborSearch() : bins_(std::make_unique<Bins>()) {}
NeighborSearch::NeighborSearch(NeighborSearch&&) noexcept = default;
NeighborSearch& NeighborSearch::operator=(NeighborSearch&&) noexcept = default;
NeighborSearch::~NeighborSearch() = default;

void NeighborSearch::prepare(const Frame& frame, double cutoff) {
  bins_->origin = frame.origin;
  bins_->cutoff = cutoff;
  bins_->atom_count = 0;
  within(frame.origin, [&] {
    const bool usable = cutoff > 0 && cutoff <= kMaxCoordinate;
    if (!usable) throw Error("the cutoff must be positive and finite, not {}", cutoff);
    bins_->images.unfold(frame.positions, frame.cell, cutoff);
    bins_->grid.sort(bins_->images.all, cutoff);
  });
  bins_->atom_count = std::ssize(frame.positions);
  bins_->real_count = bins_->atom_count - frame.virtual_atoms;
}

const ImageGrid& NeighborSearch::grid() const { return bins_->grid; }

const Vector3& NeighborSearch::position(std::int32_t centre) const {
  return bins_->images.centres[centre];
}

void NeighborSearch::find(std::int32_t centre, std::vector<Neighbor>& found) const {
  using Eigen::Vector3d;
  const Bins& bins = *bins_;
  if (centre < 0 || centre >= bins.atom_count) {
    throw Error("{}: there is no atom {} among {}", bins.origin, centre, bins.atom_count);
  }
  const Vector3 position = bins.images.centres[centre];
  const std::int64_t found_before = std::ssize(found);

  bins.grid.visit_near(position, [&](ImageGrid::Batch batch) {
    for (const Image* image : batch) {
      const Vector3d vector =
          Vector3d::Map(image->position.data()) - Vector3d::Map(position.data());
      const double distance = vector.norm();
      if (distance < kMinDistance) [[unlikely]] {
        if (image->atom == centre) continue;  // Not a copy: those are at least kMinPeriod away.
        if (std::max(centre, image->atom) < bins.real_count) {
          throw Error("{}: atoms {} and {} coincide ({:.2g} Å apart)", bins.origin,
                      std::min(centre, image->atom), std::max(centre, image->atom), distance);
        }
      }
      found.push_back({{vector.x(), vector.y(), vector.z()}, distance, image->atom});
    }
    if (std::ssize(found) - found_before > kMaxNeighbors) {
      throw Error("{}: the frame is so dense that atom {} has more than {} neighbours within {} Å",
                  bins.origin, centre, kMaxNeighbors, bins.cutoff);
    }
  });
}

}  // namespace deepwell
