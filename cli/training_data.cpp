#include "deepwell/cli/training_data.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "deepwell/atoms/virtual_atoms.h"
#include "deepwell/base/log.h"
#include "deepwell/cli/data.h"

namespace deepwell::cli {
namespace {

void raise_to(NeighborStatistics& statistics, const NeighborStatistics& other) {
  statistics.max_total = std::max(statistics.max_total, other.max_total);
  std::ranges::transform(statistics.max_by_type, other.max_by_type, statistics.max_by_type.begin(),
                         std::ranges::max);
}

NeighborStatistics count_together(std::span<const System> systems, int types, double cutoff,
                                  Exchange& exchange) {
  if (exchange.size() == 1) return neighbor_statistics(systems, types, cutoff);
  System share;
  std::size_t number = 0;
  for (const System& system : systems) {
    for (const Frame& frame : system.frames) {
      if (exchange.takes(number++)) share.frames.push_back(frame);
    }
  }
  NeighborStatistics whole = neighbor_statistics({&share, 1}, types, cutoff);
  std::vector own{whole.min_distance, static_cast<double>(whole.max_total)};
  own.insert(own.end(), whole.max_by_type.begin(), whole.max_by_type.end());
  const Array all = exchange.gather(own);
  for (int rank = 0; rank < exchange.size(); ++rank) {
    const std::span<const double> row = all.as<double>().subspan(rank * own.size(), own.size());
    whole.min_distance = std::min(whole.min_distance, row[0]);
    raise_to(whole,
             {row[0], Integers(row.begin() + 2, row.end()), static_cast<std::int64_t>(row[1])});
  }
  return whole;
}

}  // namespace

TrainingData read_data(const TrainingInput& input, const Path& input_path) {
  const Output output = input.model.output();
  std::vector<Field> fields = Loss(input.loss, output).fields();
  if (std::ranges::count(fields, output.total.name, &Field::name) == 0) {
    fields.push_back(output.total);  // For the offsets.
  }
  for (const Field& label : input.validating.full_validation&& output.kind == "ener"
                                ? metric_labels()
                                : std::vector<Field>()) {
    if (std::ranges::count(fields, label.name, &Field::name) == 0) fields.push_back(label);
  }
  fields.push_back(copies_field());
  for (const Field& field : input.model.input_fields()) fields.push_back(field);

  const auto read = [&](const DataSettings& settings) {
    std::vector<System> systems = read_all(settings.locations(), fields, input_path);
    settings.filter(systems);
    return systems;
  };
  const RunSettings& run = input.training;
  return {read(run.training_data),
          run.validation_data ? read(run.validation_data->data) : std::vector<System>()};
}

NeighborCounts count_neighbors(const ModelSettings& settings, const TrainingData& data,
                               Exchange& exchange) {
  const int types = std::max({count_types(data.training, settings.type_map),
                              count_types(data.validation, settings.type_map),
                              static_cast<int>(settings.type_count())});
  const std::vector<double> scales = settings.atomic->virtual_scales();
  const auto count = [&](std::span<const System> systems, double cutoff) {
    return scales.empty()
               ? count_together(systems, types, cutoff, exchange)
               : count_together(with_virtual_atoms(systems, scales), 2 * types, cutoff, exchange);
  };
  NeighborCounts counts;
  for (const Reach* reach : settings.atomic->reaches()) {
    if (counts.contains(reach->rcut)) continue;
    const NeighborStatistics& statistics = counts[reach->rcut] = count(data.training, reach->rcut);
    if (counts.size() == 1) {
      count(data.validation, reach->rcut);
      log_info("training data with minimal neighbor distance: {:f}", statistics.min_distance);
    }
    log_info("training data with maximum neighbor size: {} (cutoff radius: {:f})",
             format_counts(reach->needed(statistics)), reach->rcut);
  }
  return counts;
}

void check_capacity(const Model& model, const NeighborCounts& counts, Overflow overflow) {
  for (const Reach* reach : model.settings().atomic->reaches()) {
    const auto counted = counts.find(reach->rcut);
    if (!reach->must_hold_all() || counted == counts.end()) continue;
    const NeighborRule rule = reach->rule();
    const Integers slots =
        rule.capacity_by_type.empty() ? Integers{rule.capacity} : rule.capacity_by_type;
    const Integers needed = reach->needed(counted->second);
    const auto suffices = [](std::int64_t given, std::int64_t most) {
      return given == 0 || given >= most;
    };
    if (std::ranges::equal(slots, needed, suffices)) continue;
    const std::string fact = fmt::format("sel is {}, but the training data needs {} within {} Å",
                                         format_counts(slots), format_counts(needed), reach->rcut);
    if (overflow == Overflow::fail) {
      throw Error(
          "{}. Raise it, set it to \"auto\", or set model.truncate_neighbors to drop the farthest "
          "neighbours",
          fact);
    }
    model.truncation_notice().give(fact);
  }
}

void note_unseen_elements(const Model& model, std::span<const System> systems) {
  const Output& output = model.output();
  std::vector<bool> is_seen(model.type_count());
  for (const System& system : systems) {
    for (const Frame& frame : system.frames) {
      if (!output.is_labelled(frame)) continue;
      for (const std::int32_t type : frame.types) is_seen.at(type) = true;
    }
  }
  if (std::ranges::count(is_seen, true) == 0) return;  // The loss reports that, if it minds.
  for (const std::int64_t type : model.excluded_types()) is_seen[type] = true;
  const std::vector<std::string>& names = model.types().names;
  std::vector<std::string> unseen;
  for (std::int64_t type = 0; type < model.type_count(); ++type) {
    if (is_seen[type] || model.fixed_offsets()[type]) continue;
    unseen.push_back(names.empty() ? fmt::format("type {}", type) : names[type]);
  }
  if (unseen.empty()) return;
  log_warning(
      "no training frame with the label '{0}' has atoms of [{1}], so the model will not "
      "know their {0}",
      output.total.name, fmt::join(unseen, ", "));
}

void cover(NeighborCounts& counts, const NeighborCounts& more) {
  for (auto& [cutoff, statistics] : counts) {
    const auto other = more.find(cutoff);
    if (other == more.end() || other->second.max_by_type.size() != statistics.max_by_type.size())
      continue;
    raise_to(statistics, other->second);
  }
}

}  // namespace deepwell::cli
