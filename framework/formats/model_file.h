#pragma once

#include "deepwell/base/files.h"
#include "deepwell/nn/serialization.h"
#include "deepwell/potential/model.h"

namespace deepwell {

struct ModelFile {
  Record model;
  /// The trainer's state, if the file is a checkpoint.
  State training;
};

/// Reads Deepwell's .dw, or DeePMD-kit's .dp or .yaml. The content decides, not the suffix.
ModelFile read_model_file(const Path& path);

std::unique_ptr<Model> load_model(const Path& path);

/// Writes a .dw file. Throws, and writes nothing, if a number is not finite.
void save_model(const Path& path, Model& model, const State& training = {});

}  // namespace deepwell
