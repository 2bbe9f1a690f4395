#include "deepwell/atoms/image_grid.h"

#include <Eigen/Geometry>
#include <algorithm>
#include <cmath>
#include <numeric>

namespace deepwell {
namespace {

using Eigen::Vector3d;

/// Along z. Thin bins fit a run closely to the sphere, and add no runs.
constexpr int kBinsPerCutoff = 4;

/// The table has at most kSpareSlots + kSlotsPerImage * images slots. That number is odd, so images
/// spaced by a power of two along z do not pile up.
constexpr std::int64_t kSlotsPerImage = 4;
constexpr std::int64_t kSpareSlots = 257;

/// The steps from one hashed column to the next along x and y, in 2^-64 of the table: the inverse
/// of the plastic number and its square, whose multiples spread evenly. Any two of 3 x 3 columns
/// start at least 6% of the table apart, more than a run is long, so no image is met twice.
constexpr std::uint64_t kStepX = 0xC13F'A9A9'02A6'328F;
constexpr std::uint64_t kStepY = 0x91E1'0DA5'C79E'7B1D;
static_assert(0.05 * kSpareSlots > 2 * kBinsPerCutoff + 2);

constexpr std::size_t kBatchSize = 512;

/// The bin that holds a grid coordinate, or the first if it lies before the grid.
std::int64_t bin_of(double coordinate) {
  return std::max<std::int64_t>(static_cast<std::int64_t>(coordinate), 0);
}

/// From a grid coordinate to the nearest point of a bin.
double gap(double coordinate, std::int64_t bin) {
  return std::max(std::abs(coordinate - static_cast<double>(bin) - 0.5) - 0.5, 0.0);
}

}  // namespace

void ImageGrid::lay_out(std::span<const Image> images) {
  Eigen::AlignedBox3d box;
  for (const Image& image : images) box.extend(Vector3d(image.position.data()));
  const double width = padded_cutoff(cutoff_, box.min().norm() + box.max().norm());
  Vector3d::Map(corner_.data()) = box.min();
  bins_per_length_ = {1 / width, 1 / width, kBinsPerCutoff / width};

  const Vector3 top = grid_coordinates({box.max().x(), box.max().y(), box.max().z()});
  double bins = 1;  // May be beyond any integer.
  for (int axis = 0; axis < 3; ++axis) {
    bin_counts_[axis] = bin_of(top[axis]) + 1;
    bins *= static_cast<double>(bin_counts_[axis]);
  }
  const std::int64_t affordable = kSpareSlots + kSlotsPerImage * std::ssize(images);
  hashed_ = bins > static_cast<double>(affordable);
  slot_count_ = hashed_ ? affordable : static_cast<std::int64_t>(bins);
}

Vector3 ImageGrid::grid_coordinates(const Vector3& position) const {
  Vector3 coordinates;
  for (int axis = 0; axis < 3; ++axis) {
    coordinates[axis] = (position[axis] - corner_[axis]) * bins_per_length_[axis];
  }
  return coordinates;
}

std::int64_t ImageGrid::slot(std::int64_t x, std::int64_t y, std::int64_t z) const {
  if (!hashed_) return (x * bin_counts_[1] + y) * bin_counts_[2] + z;
  const double share = 0x1p-64 * static_cast<double>(x * kStepX + y * kStepY);
  return (static_cast<std::int64_t>(share * static_cast<double>(slot_count_)) + z) % slot_count_;
}

void ImageGrid::sort(std::span<const Image> images, double cutoff) {
  cutoff_ = cutoff;
  sorted_.resize(images.size());
  if (images.empty()) return;
  lay_out(images);

  // A counting sort. The sums give the end of each slot, and filling it backwards its start.
  slots_.resize(images.size());
  starts_.assign(slot_count_ + 1, 0);
  for (std::size_t image = 0; image < images.size(); ++image) {
    const auto [x, y, z] = grid_coordinates(images[image].position);
    slots_[image] = slot(bin_of(x), bin_of(y), bin_of(z));
    ++starts_[slots_[image]];
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  for (std::size_t image = images.size(); image-- > 0;) {
    sorted_[--starts_[slots_[image]]] = images[image];
  }
}

std::span<const ImageGrid::Run> ImageGrid::runs_near(const Vector3& centre, Runs& runs) const {
  std::size_t count = 0;
  const auto add = [&](std::int64_t begin_slot, std::int64_t end_slot) {
    runs[count++] = Run(sorted_.data() + starts_[begin_slot], sorted_.data() + starts_[end_slot]);
  };
  const auto clamped = [&](int axis, std::int64_t bin) {
    return std::clamp<std::int64_t>(bin, 0, bin_counts_[axis] - 1);
  };

  const auto [x, y, z] = grid_coordinates(centre);
  for (auto row = clamped(0, bin_of(x) - 1); row <= clamped(0, bin_of(x) + 1); ++row) {
    for (auto column = clamped(1, bin_of(y) - 1); column <= clamped(1, bin_of(y) + 1); ++column) {
      // The sphere has radius 1 here, and is tallest at the point of the column nearest its middle.
      const double room = 1 - gap(x, row) * gap(x, row) - gap(y, column) * gap(y, column);
      if (room < 0) continue;
      const double half_height = kBinsPerCutoff * std::sqrt(room);
      const std::int64_t bottom = bin_of(z - half_height);
      const std::int64_t begin = slot(row, column, bottom);
      const std::int64_t end = begin + clamped(2, bin_of(z + half_height)) - bottom + 1;
      add(begin, std::min(end, slot_count_));
      if (end > slot_count_) add(0, end - slot_count_);
    }
  }
  return std::span(runs).first(count);
}

void ImageGrid::visit_near(const Vector3& centre, FunctionRef<void(Batch)> visit) const {
  const Vector3d middle(centre.data());
  const double squared_cutoff = cutoff_ * cutoff_;
  std::array<const Image*, kBatchSize> batch;
  std::size_t size = 0;

  Runs runs;
  for (const Run& run : runs_near(centre, runs)) {
    for (const Image& image : run) {
      // Every image is written and only near ones are kept: a branch here would be unpredictable.
      batch[size] = &image;
      size += (Vector3d::Map(image.position.data()) - middle).squaredNorm() <= squared_cutoff;
      if (size == kBatchSize) [[unlikely]] {
        visit(batch);
        size = 0;
      }
    }
  }
  visit(Batch(batch.data(), size));
}

}  // namespace deepwell
