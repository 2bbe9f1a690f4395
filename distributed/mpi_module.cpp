#include <mpi.h>
#include <sched.h>

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "deepwell/base/threads.h"
#include "deepwell/distributed/mpi_job.h"
#include "deepwell/distributed/mpi_reduction.h"

namespace deepwell {
namespace {

/// MPI counts in int, so a large array goes in parts.
template <class Send>
void in_parts(const Array& values, const Send& send) {
  constexpr std::int64_t kPart = 1 << 26;
  for (std::int64_t done = 0; done < values.size(); done += kPart) {
    send(values.view({std::min(kPart, values.size() - done)}, done));
  }
}

/// How many ranks on this host, this one included, may run on some of this one's cores.
int ranks_on_my_cores() {
  MPI_Comm host = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  int ranks = 1;
  MPI_Comm_size(host, &ranks);
#ifdef __linux__
  cpu_set_t mine{};
  sched_getaffinity(0, sizeof mine, &mine);
  std::vector<cpu_set_t> all(ranks);
  MPI_Allgather(&mine, sizeof mine, MPI_BYTE, all.data(), sizeof mine, MPI_BYTE, host);
  ranks = static_cast<int>(std::ranges::count_if(all, [&](cpu_set_t theirs) {
    CPU_AND(&theirs, &theirs, &mine);
    return CPU_COUNT(&theirs) > 0;
  }));
#endif
  MPI_Comm_free(&host);
  return std::max(1, ranks);
}

/// A failed MPI call ends the job with MPI's own message, so none of them returns an error.
class World final : public MpiJob {
 public:
  World() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
    own_cores_ = std::max(1, available_cores() / ranks_on_my_cores());
  }
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World() override { MPI_Finalize(); }

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  int own_cores() const override { return own_cores_; }

  void sum(const Array& values) override {
    in_parts(values, [](const Array& part) {
      MPI_Allreduce(MPI_IN_PLACE, part.bytes().data(), static_cast<int>(part.size()),
                    summable_type(part.dtype()), MPI_SUM, MPI_COMM_WORLD);
    });
  }

  void broadcast(const Array& values) override {
    in_parts(values, [](const Array& part) {
      MPI_Bcast(part.bytes().data(), static_cast<int>(part.bytes().size()), MPI_BYTE, 0,
                MPI_COMM_WORLD);
    });
  }

  std::unique_ptr<Reduction> plan_reduction(const std::vector<Piece>& pieces,
                                            int team_size) override {
    return size_ == 1 ? Exchange::plan_reduction(pieces, team_size)
                      : make_mpi_reduction(pieces, team_size);
  }

  void abort_all() override { MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE); }

 private:
  int rank_ = 0;
  int size_ = 1;
  int own_cores_ = 1;
};

}  // namespace
}  // namespace deepwell

deepwell::MpiJob* deepwell_start_mpi() { return new deepwell::World; }
