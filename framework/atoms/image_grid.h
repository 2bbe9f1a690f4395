#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "deepwell/atoms/images.h"
#include "deepwell/base/function_ref.h"

namespace deepwell {

/// Images sorted by place, so that those near a point are a few contiguous runs.
///
/// Space is cut into square columns along z, a cutoff wide, and each column into thin bins. A
/// sphere meets at most nine columns, and consecutive bins in each. Bins are kept in a table of
/// slots. If there are too many for each to have its own, columns start at hashed slots and
/// overlap: empty space then costs nothing, and images that merely share a slot fail the test of
/// distance.
class ImageGrid {
 public:
  using Batch = std::span<const Image* const>;

  /// Replaces the contents.
  void sort(std::span<const Image> images, double cutoff);

  /// Passes each image within the cutoff of `centre` to `visit`, once, many at a time.
  /// `centre` is the position of one of the images.
  void visit_near(const Vector3& centre, FunctionRef<void(Batch)> visit) const;

  using Run = std::span<const Image>;
  /// One for each of nine columns, or two where it passes the end of the table.
  using Runs = std::array<Run, 18>;

  Run sorted() const { return sorted_; }
  /// The parts of that which visit_near looks through. Returns the part of `runs` that it filled.
  std::span<const Run> runs_near(const Vector3& centre, Runs& runs) const;

 private:
  void lay_out(std::span<const Image> images);
  /// In units of bins, from the corner of the grid. Never negative for an image.
  Vector3 grid_coordinates(const Vector3& position) const;
  std::int64_t slot(std::int64_t x, std::int64_t y, std::int64_t z) const;

  double cutoff_ = 0;                         // Å
  Vector3 corner_{};                          // Å
  Vector3 bins_per_length_{};                 // 1/Å
  std::array<std::int64_t, 3> bin_counts_{};  // Along x, y and z.
  std::int64_t slot_count_ = 0;
  bool hashed_ = false;
  std::vector<Image> sorted_;         // [image], by slot.
  std::vector<std::int64_t> starts_;  // [slot + 1], positions in sorted_.
  std::vector<std::int64_t> slots_;   // [image], in the order given.
};

}  // namespace deepwell
