#include <algorithm>
#include <cmath>

#include "deepwell/base/log.h"
#include "deepwell/cli/analysis.h"
#include "deepwell/cli/data.h"
#include "deepwell/cli/model_source.h"
#include "deepwell/potential/evaluator.h"

namespace deepwell::cli {
namespace {

constexpr std::size_t kProbeFrames = 64;

/// Pairs of atoms, from a short bond to the cutoff, with random types.
std::vector<Frame> probe_dimers(const Model& model) {
  constexpr double kShortest = 0.7;  // Å
  Rng rng(0);
  std::vector<Frame> frames(kProbeFrames);
  for (std::size_t index = 0; index < frames.size(); ++index) {
    Frame& frame = frames[index];
    const double share = static_cast<double>(index) / kProbeFrames;
    frame.positions = {{}, {std::lerp(kShortest, model.neighbor_rule().cutoff, share), 0, 0}};
    for (int atom = 0; atom < 2; ++atom)
      frame.types.push_back(static_cast<std::int32_t>(rng.below(model.type_count())));
    for (const Field& field : model.input_fields())
      frame.fields[field.name].assign(field.width * (field.per_atom ? 2 : 1), 1);
    frame.origin = fmt::format("test pair {}", index);
  }
  return frames;
}

std::vector<Frame> probe_training_data(const Model& model, const CompressArguments& arguments) {
  std::vector<Frame> frames;
  for (System& system : read_for(model, {.train_data = arguments.training_script},
                                 arguments.model.head, model.input_fields())) {
    std::ranges::move(system.frames, std::back_inserter(frames));
  }
  Rng(0).shuffle(std::span(frames));
  frames.resize(std::min(frames.size(), kProbeFrames));
  return frames;
}

}  // namespace

void compress(const CompressArguments& arguments) {
  const std::unique_ptr<Model> model = open_model(arguments.model).model;
  const bool has_data = !arguments.training_script.empty();
  const std::vector<Frame> frames =
      has_data ? probe_training_data(*model, arguments) : probe_dimers(*model);
  const std::vector<Prediction> plain = Evaluator(*model, Tables::never)(frames);
  const std::vector<Prediction> tabulated = Evaluator(*model, Tables::always)(frames);

  log_info(
      "every model is tabulated as it runs, wherever that is faster, so the file stays as it is");
  for (const auto& [name, values] : plain[0].fields) {
    double error = 0;
    for (std::size_t frame = 0; frame < frames.size(); ++frame) {
      const std::vector<double>& exact = plain[frame].fields.at(name);
      const std::vector<double>& interpolated = tabulated[frame].fields.at(name);
      for (std::size_t at = 0; at < exact.size(); ++at)
        error = std::max(error, std::abs(interpolated[at] - exact[at]));
    }
    log_info("largest error of the tables in {:<10}: {:.1e}, over {} {}", name, error,
             frames.size(), has_data ? "training frames" : "pairs of atoms");
  }
  const Path output = model_output(arguments.model, arguments.output, arguments.suffix);
  export_model(output, *model);
  log_info("saved the model to {}", output.string());
}

}  // namespace deepwell::cli
