#pragma once

#include <cstdint>
#include <vector>

namespace deepwell {

/// Plans one block of memory for buffers that are not all needed at the same time.
class ArenaPlanner {
 public:
  void clear();

  /// The offset for a buffer that is in use from time `first` to time `last`, inclusive: the lowest
  /// gap that is large enough. Buffers must come in order of `first`.
  std::int64_t place(std::int64_t bytes, int first, int last);

  /// The bytes that the block needs.
  std::int64_t size() const { return size_; }

 private:
  struct Block {
    std::int64_t begin, end;
    int last;
  };

  std::vector<Block> live_;  // By offset.
  std::int64_t size_ = 0;
};

}  // namespace deepwell
