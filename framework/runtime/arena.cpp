#include "deepwell/runtime/arena.h"

#include <algorithm>

#include "deepwell/base/sizes.h"

namespace deepwell {

void ArenaPlanner::clear() {
  live_.clear();
  size_ = 0;
}

std::int64_t ArenaPlanner::place(std::int64_t bytes, int first, int last) {
  bytes = round_up(bytes, kCacheLine);
  std::erase_if(live_, [&](const Block& block) { return block.last < first; });

  std::int64_t offset = 0;
  auto next = live_.begin();
  for (; next != live_.end() && next->begin - offset < bytes; ++next) offset = next->end;
  live_.insert(next, {offset, offset + bytes, last});
  size_ = std::max(size_, offset + bytes);
  return offset;
}

}  // namespace deepwell
