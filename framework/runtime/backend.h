#pragma once

#include <memory>
#include <span>

#include "deepwell/base/function_ref.h"
#include "deepwell/runtime/schedule.h"

namespace deepwell {

/// A schedule that is ready to run.
class Executable {
 public:
  virtual ~Executable() = default;

  /// `inputs` and `results` follow Schedule::inputs and Schedule::results, and have the right types
  /// and sizes for `bindings`. `after_stage` is told of each stage that has ended, in order.
  virtual void run(const Bindings& bindings, std::span<const Array> inputs,
                   std::span<const Array> results, FunctionRef<void(std::size_t)> after_stage) = 0;
};

class Backend {
 public:
  virtual ~Backend() = default;
  virtual std::unique_ptr<Executable> compile(const Schedule& schedule) const = 0;
};

/// Runs on the threads of parallel_for, with the widest vector instructions that the CPU has. Its
/// results do not depend on the number of threads.
const Backend& cpu_backend();

/// "AVX2", for example.
std::string_view cpu_instruction_set();

}  // namespace deepwell
