#pragma once

#include "deepwell/cli/commands.h"
#include "deepwell/formats/model_file.h"

namespace deepwell::cli {

/// The head of the file that the user means, with the adapter applied if there is one.
ModelFile open_model(const ModelSource& source);

/// Where to write a model that is made from `source`: `name`, with `suffix` if it has none. Throws
/// if that is the source itself.
Path model_output(const ModelSource& source, Path name, std::string_view suffix);

/// How an input may depart from the saved model that it starts from.
struct Leeway {
  /// It may have other elements.
  bool fine_tuning = false;
  /// It has a fitting_net of its own.
  bool head = false;
};

/// The `model` section of an input with the architecture of a saved model, under the input's own
/// type_map.
Json with_saved_architecture(const Json& section, const Model& saved, Leeway leeway);

/// The wanted settings, with what they leave open taken from the saved model. Throws where the two
/// describe different models: the weights would load, and mean something else.
ModelSettings reconciled(const ModelSettings& wanted, const Model& saved, Leeway leeway);

Json written(ModelSettings settings);

}  // namespace deepwell::cli
