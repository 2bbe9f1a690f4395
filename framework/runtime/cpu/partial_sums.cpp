#include "deepwell/runtime/cpu/partial_sums.h"

#include <algorithm>
#include <bit>

#include "deepwell/base/sizes.h"
#include "deepwell/base/threads.h"

namespace deepwell::cpu {
namespace {

constexpr std::int64_t kMostLanes = 64;
constexpr std::int64_t kFewLanes = 8;
/// Lanes are joined until clearing and adding their copies is a small part of the stage.
constexpr std::int64_t kWorkPerRepeatedElement = 64;
constexpr std::int64_t kElementsPerTask = 8192;

}  // namespace

void PartialSums::plan(std::int64_t rows, std::int64_t grain, std::int64_t work) {
  // A power of two divides evenly among the usual numbers of threads, also once it is halved.
  const auto most =
      static_cast<std::uint32_t>(std::clamp<std::int64_t>(divide_up(rows, grain), 1, kMostLanes));
  lane_rows_ = std::max<std::int64_t>(1, divide_up(rows, std::bit_floor(most)));
  lanes_ = divide_up(rows, lane_rows_);
  find_windows(rows);
  while (lanes_ > kFewLanes && repeated_elements() * kWorkPerRepeatedElement > work) halve_lanes();

  std::int64_t bytes = 0;
  for (std::int64_t lane = 0; lane < lanes_; ++lane) {
    for (std::size_t sum = 0; sum < sums.size(); ++sum) {
      Window& own = window(lane, sum);
      own.offset = bytes;
      bytes += (own.end - own.begin) * sums[sum].total.row_size * byte_size(sums[sum].dtype);
      bytes = round_up(bytes, kCacheLine);
    }
  }
  memory_.reset(DType::boolean, {bytes});
}

void PartialSums::find_windows(std::int64_t rows) {
  windows_.resize(lanes_ * sums.size());
  for (std::size_t sum = 0; sum < sums.size(); ++sum) {
    const auto& [total, dtype, addresses] = sums[sum];
    const bool repeats = sum > 0 && addresses && sums[sum - 1].addresses &&
                         sums[sum - 1].addresses->data == addresses->data;
    for (std::int64_t lane = 0; lane < lanes_; ++lane) {
      window(lane, sum) = repeats ? window(lane, sum - 1) : Window{0, total.rows};
      if (!addresses || repeats) continue;
      const std::int64_t first = lane * lane_rows_;
      const auto [lowest, highest] =
          index_range({addresses->as<std::int32_t>() + first,
                       addresses->as<std::int32_t>() + std::min(rows, first + lane_rows_)},
                      total.rows);
      window(lane, sum) = {lowest, highest + 1};
    }
  }
}

std::int64_t PartialSums::repeated_elements() const {
  std::int64_t count = 0;
  for (std::size_t sum = 0; sum < sums.size(); ++sum) {
    std::int64_t held = 0;
    for (std::int64_t lane = 0; lane < lanes_; ++lane) held += part(lane, sum).size();
    count += std::max<std::int64_t>(0, held - sums[sum].total.size());
  }
  return count;
}

void PartialSums::halve_lanes() {
  for (std::int64_t lane = 0; lane < lanes_; lane += 2) {
    for (std::size_t sum = 0; sum < sums.size(); ++sum) {
      const Window one = window(lane, sum);
      const Window other = window(std::min(lane + 1, lanes_ - 1), sum);
      window(lane / 2, sum) = {std::min(one.begin, other.begin), std::max(one.end, other.end)};
    }
  }
  lanes_ = divide_up(lanes_, 2);
  lane_rows_ *= 2;
}

View PartialSums::part(std::int64_t lane, std::size_t sum) const {
  const auto [begin, end, offset] = windows_[lane * sums.size() + sum];
  const View& total = sums[sum].total;
  return {memory_.bytes().data() + offset, end - begin, total.row_size, total.whole, begin};
}

void PartialSums::clear(std::int64_t lane) const {
  for (std::size_t sum = 0; sum < sums.size(); ++sum) {
    const View own = part(lane, sum);
    std::fill_n(own.data, own.size() * byte_size(sums[sum].dtype), std::byte{0});
  }
}

void PartialSums::add_up() const {
  for (std::size_t sum = 0; sum < sums.size(); ++sum) {
    const View& total = sums[sum].total;
    const std::int64_t bytes = byte_size(sums[sum].dtype);
    parallel_ranges(total.size(), kElementsPerTask, [&](std::int64_t begin, std::int64_t end) {
      std::fill(total.data + begin * bytes, total.data + end * bytes, std::byte{0});
      for (std::int64_t lane = 0; lane < lanes_; ++lane) {
        const View own = part(lane, sum);
        const std::int64_t start = own.first_row * own.row_size;
        const std::int64_t from = std::max(begin, start);
        const std::int64_t to = std::min(end, start + own.size());
        if (from >= to) continue;
        add_elements(sums[sum].dtype, own.data + (from - start) * bytes, total.data + from * bytes,
                     to - from);
      }
    });
  }
}

}  // namespace deepwell::cpu
