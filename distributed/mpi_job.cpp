#include "deepwell/distributed/mpi_job.h"

#include <dlfcn.h>

#include <cstdlib>

#include "deepwell/base/error.h"

namespace deepwell {
namespace {

/// This process's rank according to its launcher, or null if it has none.
const char* launcher_rank() {
  for (const char* name : {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"}) {
    if (const char* rank = std::getenv(name)) return rank;
  }
  return nullptr;
}

}  // namespace

std::unique_ptr<MpiJob> join_mpi_job() {
  const char* launched_as = launcher_rank();
  if (launched_as == nullptr) return nullptr;
  const std::string expected_rank = launched_as;

  // MPI's own plug-ins look for its symbols in the global scope.
  void* module = dlopen(DEEPWELL_MPI_MODULE, RTLD_NOW | RTLD_GLOBAL);
  void* start = module == nullptr ? nullptr : dlsym(module, "deepwell_start_mpi");
  if (start == nullptr) throw Error("cannot load MPI: {}", dlerror());
  std::unique_ptr<MpiJob> job(reinterpret_cast<decltype(&deepwell_start_mpi)>(start)());

  // Under another MPI's launcher every process believes itself alone, and all would write.
  if (expected_rank != std::to_string(job->rank())) {
    throw Error(
        "the launcher made this rank {}, but MPI sees rank {} of {}; use the mpirun of the "
        "MPI that Deepwell was built with",
        expected_rank, job->rank(), job->size());
  }
  return job;
}

}  // namespace deepwell
