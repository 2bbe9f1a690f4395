#include <fmt/ranges.h>

#include "deepwell/base/log.h"
#include "deepwell/cli/data.h"
#include "deepwell/cli/model_source.h"
#include "deepwell/formats/checkpoints.h"
#include "deepwell/train/calibration.h"
#include "deepwell/train/offsets.h"

namespace deepwell::cli {
namespace {

void fit_to_data(Model& model, const ChangeBiasArguments& arguments) {
  const Output& output = model.output();
  std::vector<Field> fields = model.input_fields();
  fields.push_back(output.total);
  std::vector<System> systems = read_for(model, arguments.data, arguments.model.head, fields);
  for (System& system : systems) {
    std::erase_if(system.frames,
                  [&](const Frame& frame) { return frame.find(output.total.name) == nullptr; });
  }
  std::erase_if(systems, [](const System& system) { return system.frames.empty(); });
  if (systems.empty()) throw Error("no frame has the label '{}'", output.total.name);

  if (arguments.mode == "set") return fit_offsets(model, systems);
  refit_offsets(model, systems, arguments.batches > 0 ? arguments.batches : kUnlimited);
}

}  // namespace

void change_bias(const ChangeBiasArguments& arguments) {
  const Path source = find_model(arguments.model.path);
  const Path beside = source.parent_path() / (source.stem().string() + "_updated.dw");
  const Path output = model_output(
      arguments.model, arguments.output.empty() ? beside : Path(arguments.output), ".dw");

  const ModelFile file = open_model(arguments.model);
  Model& model = *file.model;
  const std::vector<double> before = model.offsets().to_vector();
  if (arguments.values.empty()) {
    fit_to_data(model, arguments);
  } else if (arguments.values.size() == before.size()) {
    model.offsets().assign(Array(model.offsets().dims(), arguments.values));
  } else {
    throw Error("the model has {} offsets, for [{}], but {} are given", before.size(),
                fmt::join(model.types().names, ", "), arguments.values.size());
  }
  log_info("changed the offsets of [{}] from {::.6g} to {::.6g}",
           fmt::join(model.types().names, ", "), before, model.offsets().to_vector());

  if (is_deepmd_name(output)) {
    export_model(output, model);
  } else {
    // A checkpoint stays one, unless it is one head of several.
    save_heads(output, std::array{Head{&model, "", file.origin}},
               model_heads(source).empty() ? file.training : State());
  }
  log_info("saved the model to {}", output.string());
}

}  // namespace deepwell::cli
