#pragma once

#include "deepwell/train/exchange.h"

namespace deepwell {

/// Whether mpirun or srun started this process. Starting MPI takes a good part of a second, which a
/// process that runs alone should not pay.
bool launched_by_mpi();

/// All-reduce over the ranks of the job. It starts and ends MPI, so a process has at most one.
class MpiExchange final : public Exchange {
 public:
  MpiExchange();
  MpiExchange(const MpiExchange&) = delete;
  MpiExchange& operator=(const MpiExchange&) = delete;
  ~MpiExchange() override;

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  void sum(const Array& values) override;
  void broadcast(const Array& values) override;

  /// This rank's share of the cores that it may run on, which other ranks on its host may too.
  int own_cores() const { return own_cores_; }

  /// Ends every rank, wherever it is waiting.
  [[noreturn]] static void abort_all();

 private:
  int rank_ = 0;
  int size_ = 1;
  int own_cores_ = 1;
};

}  // namespace deepwell
