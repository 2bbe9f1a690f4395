#include "deepwell/train/sharding.h"

#include <algorithm>
#include <map>

namespace deepwell {
namespace {

/// In elements. A message shorter than the first costs more in latency than in bytes. One of the
/// second is still in the cache when it is added.
constexpr std::int64_t kShortPiece = 1 << 14;
constexpr std::int64_t kLongestPiece = 1 << 17;

}  // namespace

Shard Shard::of(const Exchange& exchange, std::int64_t most) {
  auto count = static_cast<int>(std::min<std::int64_t>(most, exchange.size()));
  while (exchange.size() % count != 0) --count;
  return {exchange.rank() % count, count};
}

std::vector<Portion> cut_into_portions(std::span<const Divisible> parameters, int count) {
  std::int64_t total = 0;
  for (const Divisible& parameter : parameters) total += parameter.size;

  std::vector<Portion> portions;
  std::int64_t start = 0;
  for (std::size_t index = 0; index < parameters.size(); ++index) {
    const auto [size, grain] = parameters[index];
    std::int64_t begin = 0;
    for (int owner = 0; owner < count; ++owner) {
      const std::int64_t ideal =
          std::clamp<std::int64_t>(total * (owner + 1) / count - start, 0, size);
      const std::int64_t end = (ideal + grain / 2) / grain * grain;
      if (end > begin) portions.push_back({index, begin, end, owner});
      begin = end;
    }
    start += size;
  }
  return portions;
}

Buckets form_buckets(std::span<const Portion> portions, std::span<const Array> weights,
                     std::span<const Array> flat_gradients) {
  Buckets buckets;
  auto& [pieces, pieces_of] = buckets;
  pieces_of.resize(weights.size());
  std::map<DType, std::int64_t> offsets;
  for (const auto& [parameter, first, last, owner] : portions) {
    const Array& weight = weights[parameter];
    const Array& flat = *std::ranges::find(flat_gradients, weight.dtype(), &Array::dtype);
    std::int64_t& offset = offsets[weight.dtype()];
    for (std::int64_t begin = first; begin < last; begin += kLongestPiece) {
      const std::int64_t length = std::min(kLongestPiece, last - begin);
      const bool joins = !pieces.empty() && pieces.back().owner == owner &&
                         pieces.back().gradient.dtype() == weight.dtype() &&
                         pieces.back().gradient.size() + length <= kShortPiece;
      Piece& piece = joins ? pieces.back() : pieces.emplace_back(Piece{.owner = owner});
      piece.gradient = flat.view({piece.gradient.size() + length}, offset - piece.gradient.size());
      piece.weights.push_back(weight.view({length}, begin));
      pieces_of[parameter].push_back(pieces.size() - 1);
      offset += length;
    }
  }
  return buckets;
}

}  // namespace deepwell
