#pragma once

#include "deepwell/base/function_ref.h"

namespace deepwell::testing {

/// Runs the checks with each instruction set that is built and that this CPU has.
void on_each_instruction_set(FunctionRef<void()> checks);

}  // namespace deepwell::testing
