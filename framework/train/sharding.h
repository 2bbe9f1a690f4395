#pragma once

#include <span>

#include "deepwell/train/exchange.h"

// How the members of a team divide the optimizer's work.

namespace deepwell {

/// One member of a team.
struct Shard {
  int index = 0;
  int count = 1;

  /// Teams of consecutive ranks, as large as they can be with at most `most` members, all alike.
  static Shard of(const Exchange& exchange, std::int64_t most);
};

/// A stretch of a parameter's elements, and the member that moves it.
struct Portion {
  std::size_t parameter;
  std::int64_t begin, end;
  int owner;
};

struct Divisible {
  std::int64_t size;
  /// It may be cut at multiples of this.
  std::int64_t grain;
};

/// Cuts the parameters, laid end to end, into `count` stretches of about equal length. The portions
/// are in order, and none is empty.
std::vector<Portion> cut_into_portions(std::span<const Divisible> parameters, int count);

/// The messages that carry a gradient.
struct Buckets {
  std::vector<Piece> pieces;
  /// [parameter]: the pieces that hold some of it.
  std::vector<std::vector<std::size_t>> pieces_of;
};

/// Joins short portions, and splits long ones. `flat_gradients` has one array for each dtype, with
/// the gradients of those `weights` end to end.
Buckets form_buckets(std::span<const Portion> portions, std::span<const Array> weights,
                     std::span<const Array> flat_gradients);

}  // namespace deepwell
