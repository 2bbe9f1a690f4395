#pragma once

#include "deepwell/formats/deepmd/torch_file.h"
#include "deepwell/formats/deepmd/tree.h"
#include "deepwell/potential/model.h"

// Between DeePMD-kit's models and ours, which give the same numbers. These throw, naming the part,
// where they would not.

namespace deepwell::deepmd {

std::unique_ptr<Model> import_model(const Tree& tree);

/// The heads of a multi-task model. Empty for any other.
std::vector<std::string> head_names(const TorchModel& file);
/// `head` is a name or an alias, in any case. A multi-task model needs one, unless it has a
/// default.
std::unique_ptr<Model> import_model(const TorchModel& file, const std::string& head);

Tree export_model(Model& model);

}  // namespace deepwell::deepmd
