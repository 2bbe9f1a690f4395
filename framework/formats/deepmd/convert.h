#pragma once

#include "deepwell/formats/deepmd/torch_file.h"
#include "deepwell/formats/deepmd/tree.h"
#include "deepwell/potential/model.h"

// Between DeePMD-kit's models and ours, which give the same numbers. These throw, naming the part,
// where they would not.

namespace deepwell::deepmd {

std::unique_ptr<Model> import_model(const Tree& tree);

/// The heads in a `model` section. Empty unless it is a multi-task model's.
std::vector<std::string> head_names(const Json& section);
/// The one that is meant by a name or an alias, in any case. Without one, the model needs a
/// default.
std::string find_head(const Json& section, const std::string& head);

std::unique_ptr<Model> import_model(const TorchModel& file, const std::string& head);

Tree export_model(Model& model);

}  // namespace deepwell::deepmd
