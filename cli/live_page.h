#pragma once

#include "deepwell/base/files.h"
#include "deepwell/server/status.h"
#include "deepwell/train/task_setup.h"

namespace deepwell::cli {

/// The browser's page in that folder, with the model in training and one of its frames as the first
/// sample. Nothing, if no folder is named.
server::Files live_page(const Path& folder, const std::vector<TaskSetup>& tasks);

}  // namespace deepwell::cli
