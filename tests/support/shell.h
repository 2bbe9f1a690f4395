#pragma once

#include <string>

#include "deepwell/base/files.h"

namespace deepwell::testing {

/// Runs a bash command in a folder, with no input, and returns its exit status.
int run_shell(const Path& folder, const std::string& command);

/// The text as one word of a shell command.
std::string shell_word(const std::string& text);

}  // namespace deepwell::testing
