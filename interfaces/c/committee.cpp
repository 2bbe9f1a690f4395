#include <algorithm>
#include <cmath>

#include "boundary.h"
#include "deepwell/potential/deviation.h"
#include "model.h"

namespace deepwell::c {
namespace {

thread_local std::string last_line;

std::optional<double> level_of(const double* level) {
  if (level == nullptr) return std::nullopt;
  if (!std::isfinite(*level) || *level < 0) throw Error("a level cannot be {}", *level);
  return *level;
}

void check_committee_size(std::int32_t count) {
  if (count < 1) throw Error("a committee cannot have {} models", count);
}

/// From [model, size].
Opinions by_model(std::int32_t count, std::span<const double> values) {
  check_committee_size(count);
  const std::size_t size = values.size() / count;
  Opinions opinions(count);
  for (std::size_t model = 0; model < opinions.size(); ++model) {
    opinions[model] = values.subspan(model * size, size);
  }
  return opinions;
}

deepwell_deviation summarised(std::span<const double> atom_deviations, const Opinions& virials,
                              deepwell_levels levels) {
  const Extremes virial =
      virial_extremes(virials, std::ssize(atom_deviations), level_of(levels.virial));
  const Extremes force = force_extremes(atom_deviations);
  return {virial.largest, virial.smallest, virial.average,
          force.largest,  force.smallest,  force.average};
}

/// Returns the deviations of the atoms too.
std::vector<double> evaluate_committee(std::span<deepwell_model* const> models,
                                       const deepwell_frame& frame, deepwell_levels levels,
                                       deepwell_deviation& deviation) {
  const auto count = static_cast<std::int32_t>(models.size());
  const auto types = required(frame.types, frame.atom_count, 1, "types");
  std::vector<double> forces(models.size() * types.size() * 3);
  std::vector<double> virials(models.size() * 9);
  for (std::size_t index = 0; index < models.size(); ++index) {
    const Types& own = required(models[index], "a model").model->types();
    const Types& first = models[0]->model->types();
    if (own.count != first.count || own.names != first.names) {
      throw Error("model {} of the committee has other types than the first", index);
    }
    const deepwell_result result{.forces = forces.data() + index * types.size() * 3,
                                 .virial = virials.data() + index * 9};
    if (deepwell_evaluate(models[index], 1, &frame, &result) != DEEPWELL_OK) {
      throw Error("model {} of the committee: {}", index, deepwell_last_error());
    }
  }
  std::vector<double> all = deviations(by_model(count, forces), 3, level_of(levels.force));
  std::vector<double> present;
  for (std::size_t atom = 0; atom < types.size(); ++atom) {
    if (types[atom] >= 0) present.push_back(all[atom]);
  }
  deviation = summarised(present, by_model(count, virials), levels);
  return all;
}

const char* kept_line(FunctionRef<std::string()> make) {
  return guarded([&] { last_line = make(); }) == DEEPWELL_OK ? last_line.c_str() : nullptr;
}

}  // namespace
}  // namespace deepwell::c

deepwell_status deepwell_evaluate_committee(int32_t model_count, deepwell_model* const* models,
                                            const deepwell_frame* frame, deepwell_levels levels,
                                            deepwell_deviation* deviation,
                                            double* atom_deviations) {
  using namespace deepwell::c;
  return guarded([&] {
    const std::vector<double> atoms =
        evaluate_committee(required(models, model_count, 1, "models"), required(frame, "frame"),
                           levels, required(deviation, "deviation"));
    if (atom_deviations != nullptr) std::ranges::copy(atoms, atom_deviations);
  });
}

deepwell_status deepwell_compare_forces(int32_t model_count, int32_t atom_count,
                                        const double* forces, deepwell_levels levels,
                                        double* atom_deviations) {
  using namespace deepwell::c;
  return guarded([&] {
    check_committee_size(model_count);
    const auto given = required(forces, atom_count, std::int64_t{3} * model_count, "forces");
    std::ranges::copy(deepwell::deviations(by_model(model_count, given), 3, level_of(levels.force)),
                      required(atom_deviations, atom_count, 1, "atom_deviations").begin());
  });
}

deepwell_status deepwell_summarise(int32_t model_count, int32_t atom_count,
                                   const double* atom_deviations, const double* virials,
                                   deepwell_levels levels, deepwell_deviation* deviation) {
  using namespace deepwell::c;
  return guarded([&] {
    required(deviation, "deviation") =
        summarised(required(atom_deviations, atom_count, 1, "atom_deviations"),
                   by_model(model_count, required(virials, model_count, 9, "virials")), levels);
  });
}

const char* deepwell_deviation_header(bool atomic) {
  return deepwell::c::kept_line([&] {
    return deepwell::deviation_header(std::vector<std::string>(atomic ? 1 : 0, "atm_devi_f(N)"));
  });
}

const char* deepwell_deviation_row(int64_t step, const deepwell_deviation* deviation,
                                   int32_t atom_count, const double* atom_deviations) {
  using namespace deepwell::c;
  return kept_line([&] {
    const deepwell_deviation& row = required(deviation, "deviation");
    return deepwell::deviation_row(step, {row.max_virial, row.min_virial, row.average_virial},
                                   {row.max_force, row.min_force, row.average_force},
                                   required(atom_deviations, atom_count, 1, "atom_deviations"));
  });
}
