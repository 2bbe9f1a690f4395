#include "deepwell/potential/descriptor/environment.h"

#include <algorithm>
#include <numeric>

#include "deepwell/potential/type_masks.h"

namespace deepwell {
namespace {

constexpr std::int64_t kMaxSel = 1 << 20;

/// The headroom that "auto" or "auto:FACTOR" asks for.
std::optional<double> auto_factor(std::string_view sel) {
  const std::vector<std::string_view> words = split(sel, ':');
  if (words[0] != "auto" || words.size() > 2) return std::nullopt;
  const std::optional<double> factor = words.size() == 1 ? 1.1 : to_number<double>(words[1]);
  return factor > 0 && factor < 1000 ? factor : std::nullopt;
}

bool is_valid_sel(const std::variant<std::string, Integers>& sel) {
  if (const auto* text = std::get_if<std::string>(&sel)) return auto_factor(*text).has_value();
  const auto& counts = std::get<Integers>(sel);
  return !counts.empty() && std::ranges::min(counts) >= 0 && std::ranges::max(counts) > 0 &&
         std::ranges::max(counts) <= kMaxSel;
}

Integers capacity_by_type(const EnvironmentSettings& settings, std::int64_t type_count) {
  const auto* sel = std::get_if<Integers>(&settings.sel);
  if (sel == nullptr) throw Error("an automatic sel needs training data to count neighbours in");
  if (std::ssize(*sel) != type_count) {
    throw Error("sel has {} entries, but the model has {} types", sel->size(), type_count);
  }
  return *sel;
}

/// 1 up to `start`, 0 from `end` on, and twice differentiable throughout.
Tensor smooth_switch(const Tensor& length, double start, double end) {
  const Tensor u = clamp((length - start) * (1 / (end - start)), 0, 1);
  return 1 + u * square(u) * (u * (15 - 6 * u) - 10);
}

}  // namespace

void EnvironmentSettings::declare(Options& options) {
  options(
      "sel", sel,
      "The most neighbours of each type that an atom may have. \"auto\" or \"auto:FACTOR\" takes "
      "the most in the training data, times 1.1 or FACTOR, rounded up to a multiple of 4.");
  options.check(
      is_valid_sel(sel), "sel",
      fmt::format("must be \"auto\", \"auto:FACTOR\" or a count up to {} for each type", kMaxSel));
  options("rcut", rcut, "The cutoff radius, Å.");
  options.check(rcut > 0, "rcut", "must be positive");
  options("rcut_smth", rcut_smth, "Where the switch starts to fall, Å.");
  options.check(rcut_smth < rcut, "rcut_smth", "must be less than rcut");
  options("env_protection", env_protection, "Added to the distance in denominators, Å.");
  options.check(env_protection >= 0, "env_protection", "must not be negative");
  options("set_davg_zero", set_davg_zero, "Whether the environment matrix keeps its mean.");
  options("exclude_types", exclude_types, "Pairs of types that do not see each other.");
}

void EnvironmentSettings::resolve_sel(const NeighborStatistics& statistics) {
  const auto* text = std::get_if<std::string>(&sel);
  if (text == nullptr) return;
  const double factor = auto_factor(*text).value();
  Integers counts;
  for (const std::int64_t most : statistics.max_by_type) {
    // Never 0, which would hide that type from the model for good.
    const auto padded = static_cast<std::int64_t>(static_cast<double>(most) * factor);
    counts.push_back(std::max<std::int64_t>(4, (padded + 3) / 4 * 4));
  }
  sel = counts;
}

Environment::Environment(const EnvironmentSettings& settings, std::int64_t type_count)
    : settings_(settings),
      capacity_(capacity_by_type(settings, type_count)),
      excluded_(listed_pairs(settings.exclude_types, type_count, "exclude_types")),
      mean_(Parameter::buffer(Array(DType::float64, {type_count, 4}))),
      deviation_(Parameter::buffer(Array({type_count, 4}, std::vector(type_count * 4, 1.0)))) {}

Tensor Environment::raw_rows(const Batch& batch, DType dtype) const {
  const Tensor vector = cast(batch.edge_vector, dtype);
  const Tensor length = sqrt(sum(square(vector), 1, Axis::keep));
  const Tensor inverse = 1 / (length + settings_.env_protection);
  const Tensor radial = smooth_switch(length, settings_.rcut_smth, settings_.rcut) * inverse;
  return concatenate({radial, radial * inverse * vector}, 1);
}

Tensor Environment::without_excluded(const Batch& batch, const Tensor& rows) const {
  const Tensor pair = batch.bundle_centre_type() * std::ssize(capacity_) + batch.bundle_type;
  return zero_where_listed(rows, excluded_, batch.on_edges(pair));
}

Tensor Environment::rows(const Batch& batch, DType dtype) const {
  const Tensor centre_type = batch.on_edges(batch.bundle_centre_type());
  const Tensor mean = gather(cast(mean_.value(), dtype), centre_type);
  const Tensor scale = gather(cast(1 / deviation_.value(), dtype), centre_type);
  return without_excluded(batch, (raw_rows(batch, dtype) - mean) * scale);
}

Tensor Environment::vacant_rows(DType dtype) const {
  return cast(-mean_.value() / deviation_.value(), dtype);
}

Tensor Environment::vacancies(const Batch& batch) const {
  const std::int64_t types = std::ssize(capacity_);
  const Tensor occupied = scatter_add(
      batch.bundle_size, batch.bundle_centre * types + batch.bundle_type, batch.atoms * types);
  return constant(Array({types}, capacity_)) - reshape(occupied, {batch.atoms, types});
}

std::int64_t Environment::slots() const { return std::reduce(capacity_.begin(), capacity_.end()); }

void Environment::calibrate(const Batch& batch, Survey survey) {
  constexpr double kLeastDeviation = 0.01;
  constexpr double kUnseenDeviation = 0.1;
  const std::int64_t types = std::ssize(capacity_);
  const Tensor raw = without_excluded(batch, raw_rows(batch, DType::float64));
  const Tensor centre_type = batch.on_edges(batch.bundle_centre_type());
  const std::vector<Array> totals =
      survey({scatter_add(full({DType::float64, {batch.atoms}}, 1), batch.atom_type, types),
              scatter_add(raw, centre_type, types), scatter_add(square(raw), centre_type, types)});

  for (std::int64_t type = 0; type < types; ++type) {
    const auto mean = mean_.array().as<double>().subspan(4 * type, 4);
    const auto deviation = deviation_.array().as<double>().subspan(4 * type, 4);
    const auto sums = totals[1].as<double>().subspan(4 * type, 4);
    const auto squares = totals[2].as<double>().subspan(4 * type, 4);
    const double count = totals[0].as<double>()[type] * static_cast<double>(slots());
    std::ranges::fill(mean, 0);
    std::ranges::fill(deviation, kUnseenDeviation);
    if (count == 0) continue;
    // Empty slots count as zeros. The directions are pooled, since a rotation mixes them.
    std::ranges::fill(deviation,
                      deviation_from_sums(3 * count, sums[1] + sums[2] + sums[3],
                                          squares[1] + squares[2] + squares[3], kLeastDeviation));
    deviation[0] = deviation_from_sums(count, sums[0], squares[0], kLeastDeviation);
    if (!settings_.set_davg_zero) mean[0] = sums[0] / count;
  }
}

void Environment::visit(Visitor& visitor) {
  visitor("mean", mean_);
  visitor("deviation", deviation_);
}

}  // namespace deepwell
