#pragma once

#include "deepwell/runtime/cuda/compiler.h"
#include "deepwell/runtime/cuda/job.h"

namespace deepwell::cuda {

/// One kernel, or one call of cuBLAS or of the host.
///
/// A kernel's parts run side by side, each on blocks of its own. A part is one job, or several
/// small ones that follow each other on one block. The kernel's table holds the end of each part's
/// blocks, and then the tables of the jobs.
struct Launch {
  using Part = std::vector<Job>;

  Job::Kind kind;
  std::vector<Part> parts;

  bool is_kernel() const { return kind == Job::Kind::loops || kind == Job::Kind::products; }
};

/// A schedule as a GPU runs it. The lifetimes of its buffers count launches.
struct Launches {
  Places places;
  std::vector<Launch> launches;
};

Launches plan_launches(const Schedule& schedule);

/// Its parameters are the addresses of its table, of the extents and of the Fault.
KernelSource source_of(const Launch& launch);

}  // namespace deepwell::cuda
