#include <fmt/ranges.h>

#include <cmath>
#include <deque>

#include "deepwell/base/log.h"
#include "deepwell/cli/analysis.h"
#include "deepwell/cli/data.h"
#include "deepwell/cli/model_source.h"
#include "deepwell/potential/deviation.h"
#include "deepwell/potential/evaluator.h"

namespace deepwell::cli {
namespace {

std::vector<std::unique_ptr<Model>> open_committee(const ModelDeviArguments& arguments) {
  if (arguments.models.size() < 2 && !arguments.real_error) {
    throw Error("one model has nothing to deviate from; name more, or use --real_error");
  }
  std::vector<std::unique_ptr<Model>> models;
  for (const std::string& path : arguments.models) {
    const Model& model = *models.emplace_back(open_model({path, arguments.head}).model);
    if (!model.output().is_energy) throw Error("{} does not predict an energy", path);
    const Types& first = models[0]->types();
    if (model.types().names != first.names || model.type_count() != first.count) {
      throw Error("{} has the types [{}], but {} has [{}]", path,
                  fmt::join(model.types().names, ", "), arguments.models[0],
                  fmt::join(first.names, ", "));
    }
  }
  return models;
}

/// `predictions` is [model].
std::string row_for(const Frame& frame, std::span<const Prediction* const> predictions,
                    std::int64_t step, const ModelDeviArguments& arguments) {
  const auto opinions = [&](const Field& field) {
    Opinions all;
    for (const Prediction* prediction : predictions)
      all.emplace_back(prediction->fields.at(field.name));
    return all;
  };
  // Empty for the models' mean. A missing label is not zero: it makes the deviation nan.
  const auto centre = [&](const Field& field) {
    if (!arguments.real_error) return std::vector<double>();
    const std::vector<double>* label = frame.find(field.name);
    return label != nullptr ? *label : std::vector<double>(opinions(field)[0].size(), NAN);
  };
  if (arguments.real_error && frame.find(force_label().name) == nullptr) {
    throw Error("{}: --real_error needs the label 'force'", frame.origin);
  }
  const std::vector<double> by_atom =
      deviations(opinions(force_label()), 3, arguments.relative, centre(force_label()));
  std::vector<double> further = deviations(opinions(energy_label()), 1, {}, centre(energy_label()));
  further[0] /= static_cast<double>(frame.size());
  if (arguments.atomic) further.insert(further.end(), by_atom.begin(), by_atom.end());
  return deviation_row(step,
                       virial_extremes(opinions(virial_label()), frame.size(), arguments.relative_v,
                                       centre(virial_label())),
                       force_extremes(by_atom), further);
}

}  // namespace

void model_devi(const ModelDeviArguments& arguments) {
  const std::vector<std::unique_ptr<Model>> models = open_committee(arguments);
  std::vector<Field> fields;
  std::deque<Evaluator> evaluators;
  for (const auto& model : models) {
    evaluators.emplace_back(*model);
    for (const Field& field : model->input_fields()) fields.push_back(field);
  }
  if (arguments.real_error)
    fields.insert(fields.end(), {energy_label(), force_label(), virial_label()});
  const std::vector<System> systems = read_for(*models[0], arguments.data, arguments.head, fields);

  // As in DeePMD-kit, the rows go after those that the file has.
  AtomicFile file(arguments.output);
  if (std::filesystem::exists(arguments.output)) file.write(read_file(arguments.output));
  std::vector<std::string> columns{"devi_e"};
  if (arguments.atomic) columns.emplace_back("atm_devi_f(N)");
  std::int64_t frames = 0;
  for (const System& system : systems) {
    file.write(fmt::format("# {}\n{}", system.name, deviation_header(columns)));
    std::int64_t step = 0;
    for (const std::span<const Frame> chunk : in_chunks(system.frames)) {
      std::vector<std::vector<Prediction>> by_model;
      by_model.reserve(evaluators.size());
      for (Evaluator& evaluator : evaluators) by_model.push_back(evaluator(chunk));
      std::vector<const Prediction*> of_frame(models.size());
      for (std::size_t index = 0; index < chunk.size(); ++index, step += arguments.frequency) {
        for (std::size_t model = 0; model < models.size(); ++model)
          of_frame[model] = &by_model[model][index];
        file.write(row_for(chunk[index], of_frame, step, arguments));
      }
    }
    frames += std::ssize(system.frames);
  }
  file.commit();
  log_info("added the deviations of {} frames to {}", frames, arguments.output);
}

}  // namespace deepwell::cli
