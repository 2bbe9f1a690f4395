#pragma once

#include <cstdint>

#include "deepwell/base/function_ref.h"

namespace deepwell {

/// The cores that this process may run on.
int available_cores();

/// The number of threads that parallel_for uses. It starts at available_cores().
int thread_count();
void set_thread_count(int count);
/// How many of them a parallel_for would get here: 1 inside a task.
int usable_threads();

/// Calls task(0) ... task(count - 1), spread over the threads, and returns when all are done.
///
/// Which thread runs which task varies, so results repeat only if tasks write to separate places.
/// If tasks throw, the error of the lowest one is rethrown. A call from inside a task, or while
/// another thread has the pool, runs on the caller alone.
void parallel_for(std::int64_t count, FunctionRef<void(std::int64_t)> task);

/// Calls task(begin, end) on consecutive ranges of `grain` items that cover [0, count).
void parallel_ranges(std::int64_t count, std::int64_t grain,
                     FunctionRef<void(std::int64_t, std::int64_t)> task);

}  // namespace deepwell
