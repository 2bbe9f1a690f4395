#include "deepwell/potential/neighbor_rule.h"

#include <algorithm>
#include <numeric>

#include "deepwell/base/error.h"
#include "deepwell/base/text.h"

namespace deepwell {
namespace {

/// The headroom that "auto" or "auto:FACTOR" asks for.
std::optional<double> auto_factor(std::string_view sel) {
  const std::vector<std::string_view> words = split(sel, ':');
  if (words[0] != "auto" || words.size() > 2) return std::nullopt;
  const std::optional<double> factor = words.size() == 1 ? 1.1 : to_number<double>(words[1]);
  return factor > 0 && factor < 1000 ? factor : std::nullopt;
}

Integers counts_of(const Reach& reach) {
  if (const auto* list = std::get_if<Integers>(&reach.sel)) return *list;
  if (const auto* count = std::get_if<std::int64_t>(&reach.sel)) return {*count};
  throw Error("an automatic sel needs training data to count neighbours in");
}

bool has_valid_sel(const Reach& reach) {
  if (const auto* text = std::get_if<std::string>(&reach.sel))
    return auto_factor(*text).has_value();
  if (reach.slots == Reach::Slots::by_type && std::holds_alternative<std::int64_t>(reach.sel)) {
    return false;
  }
  const Integers counts = counts_of(reach);
  return !counts.empty() && std::ranges::min(counts) >= 0 && std::ranges::max(counts) > 0 &&
         std::ranges::max(counts) <= kMaxSel;
}

/// Element by element. An empty list stands aside.
template <class List, class Combine>
List combined(List a, const List& b, Combine combine) {
  if (a.empty()) return b;
  if (!b.empty() && a.size() != b.size()) throw Error("two lists differ in their number of types");
  for (std::size_t at = 0; at < b.size(); ++at) a[at] = combine(a[at], b[at]);
  return a;
}

}  // namespace

NeighborRule NeighborRule::narrowed(const NeighborRule& other) const {
  return {std::min(cutoff, other.cutoff), std::min(capacity, other.capacity),
          combined(capacity_by_type, other.capacity_by_type, std::ranges::min),
          combined(excluded, other.excluded, std::logical_or<bool>())};
}

void Reach::declare(Options& options, const Keys& keys) {
  const auto option = [&](std::string_view key, auto& value, std::string_view help) {
    keys.required ? options.required(key, value, help) : options(key, value, help);
  };
  const std::string_view meaning =
      slots == Slots::by_type   ? "The most neighbours of each type that an atom may have."
      : slots == Slots::shared  ? "The most neighbours that an atom may have. A list is added up."
      : slots == Slots::nearest ? "How many of the nearest neighbours are used."
                                : "Kept for DeePMD-kit. Every neighbour is used, whatever it is.";
  option(keys.sel, sel,
         fmt::format("{} \"auto\" or \"auto:FACTOR\" takes the most in the training data, times "
                     "1.1 or FACTOR, rounded up to a multiple of 4.",
                     meaning));
  options.check(has_valid_sel(*this), keys.sel,
                fmt::format("must be \"auto\", \"auto:FACTOR\" or a count up to {}{}", kMaxSel,
                            slots == Slots::by_type ? " for each type" : ""));
  option(keys.rcut, rcut, "The cutoff radius, Å.");
  options.check(rcut > 0, keys.rcut, "must be positive");
  if (!rcut_smth) return;
  option(keys.rcut_smth, *rcut_smth, "Where the switch starts to fall, Å.");
  options.check(*rcut_smth < rcut, keys.rcut_smth, fmt::format("must be less than {}", keys.rcut));
}

bool Reach::is_automatic() const { return std::holds_alternative<std::string>(sel); }

Integers Reach::needed(const NeighborStatistics& statistics) const {
  return slots == Slots::by_type ? statistics.max_by_type : Integers{statistics.max_total};
}

void Reach::resolve(const NeighborStatistics& statistics) {
  if (!is_automatic()) return;
  const double factor = auto_factor(std::get<std::string>(sel)).value_or(1);
  const auto with_headroom = [&](std::int64_t most) {
    // Never 0, which would hide a type from the model for good.
    const auto padded = static_cast<std::int64_t>(static_cast<double>(most) * factor);
    return std::max<std::int64_t>(4, (padded + 3) / 4 * 4);
  };
  Integers counts = needed(statistics);
  std::ranges::transform(counts, counts.begin(), with_headroom);
  sel = counts;
  if (slots != Slots::by_type) sel = counts[0];
}

std::int64_t Reach::slot_count() const {
  const Integers counts = counts_of(*this);
  return std::reduce(counts.begin(), counts.end());
}

NeighborRule Reach::rule() const {
  if (slots == Slots::ignored) return {.cutoff = rcut};
  return {rcut, slot_count(), slots == Slots::by_type ? counts_of(*this) : Integers()};
}

bool is_widest(const Reach& reach, std::span<Reach* const> others) {
  return std::ranges::none_of(others, [&](const Reach* other) {
    const bool are_counted = !reach.is_automatic() && !other->is_automatic();
    return other->rcut > reach.rcut || (are_counted && other->slot_count() > reach.slot_count());
  });
}

NeighborRule widest_rule(std::span<Reach* const> reaches) {
  NeighborRule widest{.cutoff = 0, .capacity = 0};
  bool all_by_type = true;
  for (const Reach* reach : reaches) {
    const NeighborRule rule = reach->rule();
    widest.cutoff = std::max(widest.cutoff, rule.cutoff);
    widest.capacity = std::max(widest.capacity, rule.capacity);
    widest.capacity_by_type =
        combined(widest.capacity_by_type, rule.capacity_by_type, std::ranges::max);
    all_by_type &= !rule.capacity_by_type.empty();
  }
  if (all_by_type) {
    widest.capacity = std::reduce(widest.capacity_by_type.begin(), widest.capacity_by_type.end());
  } else {
    widest.capacity_by_type.clear();
  }
  return widest;
}

}  // namespace deepwell
