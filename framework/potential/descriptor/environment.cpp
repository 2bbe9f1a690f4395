#include "deepwell/potential/descriptor/environment.h"

#include <algorithm>

#include "deepwell/graph/scalar_function.h"
#include "deepwell/graph/scope.h"
#include "deepwell/nn/activation.h"
#include "deepwell/potential/descriptor/tensorflow_switch.h"
#include "deepwell/potential/type_masks.h"

namespace deepwell {
namespace {

Parameter per_type(std::int64_t type_count, double value) {
  return Parameter::buffer(Array({type_count, 1}, std::vector(type_count, value)));
}

EnvironmentSettings with_working_cutoffs(EnvironmentSettings settings) {
  if (!settings.as_tensorflow) return settings;
  settings.reach.rcut = static_cast<float>(settings.reach.rcut);
  settings.reach.rcut_smth = static_cast<float>(settings.reach.rcut_smth.value_or(0));
  return settings;
}

}  // namespace

void CommonSettings::declare(Options& options) {
  options("env_protection", env_protection, "Added to the distance in denominators, Å.");
  options.check(env_protection >= 0, "env_protection", "must not be negative");
  options("exclude_types", exclude_types, "Pairs of types that do not see each other.");
  options("trainable", trainable, "Whether the descriptor is trained.");
  weights.declare(options);
}

std::unique_ptr<Descriptor> CommonSettings::applied_to(
    std::unique_ptr<Descriptor> descriptor) const {
  set_trainable(*descriptor, trainable);
  return descriptor;
}

void EnvironmentSettings::declare(Options& options, const Reach::Keys& keys) {
  reach.declare(options, keys);
  options("set_davg_zero", set_davg_zero, "Whether the environment matrix keeps its mean.");
}

void declare_tensorflow(Options& options, EnvironmentSettings& environment,
                        std::optional<std::int64_t>& compressed_pieces) {
  constexpr std::int64_t kMaxPieces = 1 << 22;
  options("as_tensorflow", environment.as_tensorflow,
          "Whether it follows DeePMD-kit's TensorFlow back end where that differs from the others. "
          "Reading a .pb file sets it.");
  options("compressed_pieces", compressed_pieces,
          "Reading a compressed .pb file sets it: the embedding is fixed tables of this length.");
  const std::int64_t pieces = compressed_pieces.value_or(1);
  options.check(pieces > 0 && pieces <= kMaxPieces, "compressed_pieces",
                fmt::format("must be between 1 and {}", kMaxPieces));
  options.check(!compressed_pieces || environment.as_tensorflow, "compressed_pieces",
                "needs as_tensorflow");
}

Tensor cutoff_switch(const Tensor& length, const EnvironmentSettings& settings) {
  const double start = settings.reach.rcut_smth.value_or(0);
  const double end = settings.as_tensorflow ? tensorflow_switch_end(start, settings.reach.rcut)
                                            : settings.reach.rcut;
  if (!settings.exponential_switch) return smooth_step_down(length, start, end);
  return map_elements(length, [&](const Tensor& r) {
    // Past the bound, the result is 0 in any precision, and the inner exponential could overflow.
    constexpr double kBound = 7;
    return exp(-exp(minimum(20 / start * (minimum(r, end) - start), kBound)));
  });
}

Environment::Environment(const EnvironmentSettings& settings, const CommonSettings& common,
                         std::int64_t type_count, Columns columns)
    : settings_(with_working_cutoffs(settings)),
      protection_(common.env_protection),
      dtype_(common.weights.dtype()),
      type_count_(type_count),
      rule_(settings_.reach.rule()),
      excluded_(listed_pairs(common.exclude_types, type_count, "exclude_types")),
      mean_(per_type(type_count, 0)),
      deviation_(per_type(type_count, 1)) {
  if (columns == Columns::all) direction_deviation_ = per_type(type_count, 1);
  if (!rule_.capacity_by_type.empty() && std::ssize(rule_.capacity_by_type) != type_count) {
    throw Error("sel has {} entries, but the model has {} types", rule_.capacity_by_type.size(),
                type_count);
  }
}

Neighborhood Environment::occupied_slots(const Neighborhood& neighbors) const {
  const bool is_by_type = !rule_.capacity_by_type.empty();
  if (settings_.as_tensorflow) {
    return {neighbors.batch,
            {rule_.cutoff, is_by_type ? kUnlimited : rule_.capacity, rule_.capacity_by_type,
             neighbors.rule.excluded}};
  }
  // A hybrid hands down neighbours past this cutoff. In a slot for their type, they are just like
  // no neighbour, unless they can be excluded.
  return is_by_type && excluded_.empty() ? neighbors.narrowed({.cutoff = rule_.cutoff}) : neighbors;
}

Environment::Rows Environment::raw_rows(const Neighborhood& neighbors, EdgeOrder order,
                                        DType dtype) const {
  const Neighborhood occupied = occupied_slots(neighbors);
  const Neighborhood kept = occupied.narrowed({.excluded = excluded_});
  Rows rows{occupied, kept, kept.edges(order)};
  rows.vector = cast(rows.edges.vector, dtype);
  rows.length = rows.edges.length(rows.vector);
  rows.weight = cutoff_switch(rows.length, settings_);
  const Tensor inverse = 1 / (rows.length + protection_);
  rows.radial = rows.weight * inverse;
  rows.direction = rows.radial * inverse * rows.vector;
  rows.direction_length = rows.radial * inverse * rows.length;
  return rows;
}

Environment::Rows Environment::operator()(const Neighborhood& neighbors, EdgeOrder order) const {
  const Scope scope("environment");
  const DType working = std::max(dtype_, DType::float32);
  Rows rows = raw_rows(neighbors, order, working);
  const auto per_edge = [&](const Tensor& by_type) {
    return gather(cast(by_type, working), rows.edges.centre_type());
  };
  rows.radial = (rows.radial - per_edge(mean_.value())) * per_edge(1 / deviation_.value());
  if (direction_deviation_) {
    const Tensor scale = per_edge(1 / direction_deviation_->value());
    rows.direction = rows.direction * scale;
    rows.direction_length = rows.direction_length * scale;
  }
  for (Tensor* part : {&rows.length, &rows.weight, &rows.radial, &rows.vector, &rows.direction,
                       &rows.direction_length}) {
    *part = cast(*part, dtype_);
  }
  return rows;
}

Tensor Environment::vacant_radial() const {
  return cast(-mean_.value() / deviation_.value(), dtype_);
}

Tensor Environment::counts(const Neighborhood& neighbors, const Rows& rows) const {
  const Edges edges = neighbors.edges(rows.edges.batch.lists->at(rows.edges.list).order);
  return rule_.capacity_by_type.empty() ? column(edges.degree())
                                        : edges.degree_by_type(type_count_);
}

Tensor Environment::capacities() const {
  if (rule_.capacity_by_type.empty()) return rule_.capacity;
  return constant(Array({type_count_}, rule_.capacity_by_type));
}

Tensor Environment::vacancies(const Rows& rows) const {
  if (!has_exclusions()) return cast(capacities() - counts(rows.occupied, rows), dtype_);
  return cast(capacities() - counts(rows.kept, rows) - exclusions(rows), dtype_);
}

Tensor Environment::exclusions(const Rows& rows) const {
  if (!settings_.as_tensorflow || rule_.capacity_by_type.empty() || !has_exclusions()) {
    return counts(rows.occupied, rows) - counts(rows.kept, rows);
  }
  const Tensor is_excluded = constant(Array({type_count_, type_count_}, excluded_));
  return gather(select(is_excluded, capacities(), 0), rows.edges.batch.atom_type);
}

bool Environment::has_mean() const {
  return std::ranges::count(mean_.array().as<double>(), 0) < type_count_;
}

void Environment::calibrate(const Neighborhood& neighbors, Survey survey) {
  constexpr double kLeastDeviation = 0.01;
  constexpr double kUnseenDeviation = 0.1;
  const Batch& batch = neighbors.batch;
  const Rows raw = raw_rows(neighbors, EdgeOrder::by_centre, DType::float64);
  const Tensor centre_type = raw.edges.centre_type();
  const std::vector<Array> totals =
      survey({scatter_add(full({DType::float64, {batch.atoms}}, 1), batch.atom_type, type_count_),
              scatter_add(raw.matrix(), centre_type, type_count_),
              scatter_add(square(raw.matrix()), centre_type, type_count_)});

  fix_deviation(kUnseenDeviation);
  std::ranges::fill(mean_.array().as<double>(), 0);
  for (std::int64_t type = 0; type < type_count_; ++type) {
    const auto sums = totals[1].as<double>().subspan(4 * type, 4);
    const auto squares = totals[2].as<double>().subspan(4 * type, 4);
    const double count = totals[0].as<double>()[type] * slots();  // Empty slots count as zeros.
    if (count == 0) continue;
    if (!settings_.set_davg_zero) mean_.array().as<double>()[type] = sums[0] / count;
    deviation_.array().as<double>()[type] =
        deviation_from_sums(count, sums[0], squares[0], kLeastDeviation);
    if (!direction_deviation_) continue;
    direction_deviation_->array().as<double>()[type] =
        deviation_from_sums(3 * count, sums[1] + sums[2] + sums[3],
                            squares[1] + squares[2] + squares[3], kLeastDeviation);
  }
}

void Environment::fix_deviation(double deviation) {
  std::ranges::fill(deviation_.array().as<double>(), deviation);
  if (direction_deviation_) direction_deviation_->array().assign(deviation_.array());
}

void Environment::visit(Visitor& visitor) {
  visitor("mean", mean_);
  visitor("deviation", deviation_);
  visitor("direction_deviation", direction_deviation_);
}

}  // namespace deepwell
