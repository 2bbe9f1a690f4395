#pragma once

#include <memory>
#include <span>

#include "deepwell/base/error.h"
#include "deepwell/base/function_ref.h"
#include "deepwell/runtime/schedule.h"

namespace deepwell {

/// A schedule that is ready to run.
class Executable {
 public:
  virtual ~Executable() = default;

  /// `inputs` and `results` follow Schedule::inputs and Schedule::results, and have the right types
  /// and sizes for `bindings`. `after_stage` is told of each stage that has ended, in order. A
  /// device may still be at work by then, and when this returns: reading a result waits for it.
  virtual void run(const Bindings& bindings, std::span<const Array> inputs,
                   std::span<const Array> results, FunctionRef<void(std::size_t)> after_stage) = 0;
};

class Backend {
 public:
  virtual ~Backend() = default;
  virtual std::unique_ptr<Executable> compile(const Schedule& schedule) const = 0;

  /// "cpu (AVX2)", or "cuda:0 (NVIDIA H100)".
  virtual std::string name() const = 0;
  /// As in row_form.h.
  virtual std::int64_t fused_multiplications() const { return kMaxFusedMultiplications; }
  /// The memory that a batch should fill, if it may have any size. 0 where only the cache counts.
  virtual std::int64_t batch_bytes() const { return 0; }
  /// Whether runs return before their work is done.
  virtual bool is_queued() const { return false; }
  /// Between arrays of one type and size, in order with the runs.
  virtual void copy(const Array& source, const Array& target) const { target.assign(source); }
};

/// How runs fail, on any back end.
Error index_error(std::int64_t index, std::int64_t rows);
Error groups_error(std::int64_t rows, std::int64_t pairs);

/// Runs on the threads of parallel_for, with the widest vector instructions that the CPU has. Its
/// results do not depend on the number of threads.
const Backend& cpu_backend();

/// "AVX2", for example.
std::string_view cpu_instruction_set();

/// For "cpu", "cuda", "cuda:N" or "auto", which is what DEEPWELL_DEVICE names, or else the CPU.
/// Under an MPI launcher, "cuda" deals a host's GPUs to its ranks in turn. Throws if the device
/// cannot be used, and says what is missing.
const Backend& backend_for(std::string_view device);

/// What programs run on unless they are told otherwise. It starts as backend_for("auto").
const Backend& default_backend();
void set_default_backend(const Backend& backend);

}  // namespace deepwell
