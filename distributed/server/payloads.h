#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "deepwell/graph/array.h"

// The long lists of numbers that travel, and the arithmetic on them.

namespace deepwell::server {

using Arrays = std::vector<Array>;
/// Nobody changes it once it is shared, so any number of connections may be sending it.
using Payload = std::shared_ptr<const Arrays>;

struct Slot {
  DType dtype;
  std::int64_t size;
};
/// The arrays of a payload, which travel end to end.
using Layout = std::vector<Slot>;

/// If it `narrows`, float64 and float32 become bfloat16.
Layout layout_of(std::span<const Array> arrays, bool narrows = false);
std::int64_t byte_count(const Layout& layout);
/// Flat, and filled with zeros.
Arrays allocate(const Layout& layout);

/// Lends out arrays, and reuses the memory of those that come back. Any thread may use it.
class ArrayPool {
 public:
  /// Flat, with undefined contents.
  std::shared_ptr<Arrays> take(const Layout& layout);

 private:
  struct Shelf {
    std::mutex mutex;
    std::vector<Arrays> spare;
  };
  std::shared_ptr<Shelf> shelf_ = std::make_shared<Shelf>();
};

// The arrays of these have the same sizes, in order, but any shapes and dtypes.

void copy(std::span<const Array> source, std::span<const Array> target);
/// target = a + factor b. It may be one of them.
void add(std::span<const Array> a, double factor, std::span<const Array> b,
         std::span<const Array> target);
bool all_finite(std::span<const Array> arrays);

/// A sum whose bits do not depend on the order of its terms, and whose memory does not depend on
/// their number. It is kept in two doubles, which is exact unless the terms of one element span
/// more than about 15 decades, and is rounded once.
class OrderlessSum {
 public:
  void add(Payload term, ArrayPool& pool);
  /// There must have been a term.
  void write(std::span<const Array> target);

 private:
  void fold();

  std::vector<Payload> waiting_;  // Two terms have only one order, and need no second double.
  std::shared_ptr<Arrays> high_, low_;
};

}  // namespace deepwell::server
