#include "support/instruction_sets.h"

#include <hwy/targets.h>

#include <catch2/catch_test_macros.hpp>
#include <set>

#include "deepwell/runtime/backend.h"

namespace deepwell::testing {

void on_each_instruction_set(FunctionRef<void()> checks) {
  if (&default_backend() != &cpu_backend()) return checks();
  std::set<std::string_view> done;
  for (std::int64_t left = hwy::SupportedTargets(); left != 0; left &= left - 1) {
    hwy::SetSupportedTargetsForTest(left);
    hwy::GetChosenTarget().Update(left);
    if (!done.insert(cpu_instruction_set()).second) continue;
    CAPTURE(cpu_instruction_set());
    checks();
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace deepwell::testing
