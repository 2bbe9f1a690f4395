#pragma once

#include "deepwell/formats/deepmd/torch_file.h"

namespace deepwell::deepmd {

/// The settings of the model that a PyTorch file computes for one head, which is "Default" if there
/// is no other. They differ from the recorded input where that back end disregards a key.
Json torch_settings(const TorchModel& file, const std::string& head);

/// The settings of a frozen atomic model, from the attributes of its modules. Throws if they do not
/// tell an option that could change the result.
Json module_settings(const Json& atomic_model);

}  // namespace deepwell::deepmd
