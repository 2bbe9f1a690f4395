#pragma once

#include <memory>

#include "deepwell/train/exchange.h"

namespace deepwell {

/// The ranks that mpirun or srun started, exchanging by all-reduce. It starts and ends MPI, so a
/// process has at most one.
class MpiJob : public Exchange {
 public:
  /// This rank's share of the cores that it may run on, which other ranks on its host may too.
  virtual int own_cores() const = 0;

  /// Ends every rank, wherever it is waiting. It does not return.
  virtual void abort_all() = 0;
};

/// Null if no launcher started this process. Merely loading an MPI library can take half a second,
/// so that happens here, and a process that runs alone neither waits for it nor needs it.
std::unique_ptr<MpiJob> join_mpi_job();

}  // namespace deepwell

/// The entry point of the module.
extern "C" deepwell::MpiJob* deepwell_start_mpi();
