#include "deepwell/train/exchange.h"

#include <algorithm>

namespace deepwell {

std::unique_ptr<Reduction> Exchange::plan_reduction(const std::vector<Piece>& /*pieces*/,
                                                    int /*team_size*/) {
  return std::make_unique<Reduction>();
}

std::string Exchange::text_of_first(std::string text) {
  const Array length = Array::scalar<std::int64_t>(std::ssize(text));
  broadcast(length);
  text.resize(length.as<std::int64_t>()[0]);
  const Array bytes(DType::boolean, {std::ssize(text)});
  std::ranges::copy(std::as_bytes(std::span(text)), bytes.bytes().begin());
  broadcast(bytes);
  std::ranges::copy(bytes.bytes(), std::as_writable_bytes(std::span(text)).begin());
  return text;
}

Array Exchange::gather(std::span<const double> own) {
  Array all(DType::float64, {size(), std::ssize(own)});
  std::ranges::copy(own, all.as<double>().subspan(rank() * own.size()).begin());
  sum(all);
  return all;
}

Exchange& no_exchange() {
  static Exchange alone;
  return alone;
}

}  // namespace deepwell
