#pragma once

#include "deepwell/formats/deepmd/torch_file.h"
#include "deepwell/formats/deepmd/tree.h"
#include "deepwell/potential/model.h"

// Between DeePMD-kit's models and ours, which give the same numbers. These throw, naming the part,
// where they would not.

namespace deepwell::deepmd {

std::unique_ptr<Model> import_model(const Tree& tree);

std::unique_ptr<Model> import_model(const TorchModel& file, const std::string& head);

Tree export_model(Model& model);

}  // namespace deepwell::deepmd
