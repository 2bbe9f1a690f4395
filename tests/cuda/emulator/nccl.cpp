// NCCL over the job's own MPI. Its calls are made at once, so that ranks cannot wait for each other
// in different orders.

#include <mpi.h>
#include <nccl.h>

#include <cstring>

#include "streams.h"

namespace {

constexpr const char* kSecret = "the first rank made this";

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): nccl.h names them.
const char* ncclGetErrorString(ncclResult_t) { return "the emulator refuses it"; }
ncclResult_t ncclGroupStart() { return ncclSuccess; }
ncclResult_t ncclGroupEnd() { return ncclSuccess; }

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  std::strncpy(id->internal, kSecret, sizeof id->internal);
  return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t* communicator, int size, ncclUniqueId id, int rank) {
  static int world[2];
  MPI_Comm_size(MPI_COMM_WORLD, &world[0]);
  MPI_Comm_rank(MPI_COMM_WORLD, &world[1]);
  *communicator = reinterpret_cast<ncclComm_t>(world);
  const bool fits = size == world[0] && rank == world[1] && std::strcmp(id.internal, kSecret) == 0;
  return fits ? ncclSuccess : ncclInvalidArgument;
}

ncclResult_t ncclAllReduce(const void* source, void* target, std::size_t count, ncclDataType_t type,
                           ncclRedOp_t operation, ncclComm_t, cudaStream_t stream) {
  if (source != target || operation != ncclSum || (type != ncclFloat32 && type != ncclFloat64))
    return ncclInvalidArgument;
  emulator::check_range(target, count * (type == ncclFloat32 ? 4 : 8));
  emulator::drain(stream);
  MPI_Allreduce(MPI_IN_PLACE, target, static_cast<int>(count),
                type == ncclFloat32 ? MPI_FLOAT : MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return ncclSuccess;
}

ncclResult_t ncclBroadcast(const void* source, void* target, std::size_t count, ncclDataType_t type,
                           int root, ncclComm_t, cudaStream_t stream) {
  if (source != target || type != ncclUint8) return ncclInvalidArgument;
  emulator::check_range(target, count);
  emulator::drain(stream);
  MPI_Bcast(target, static_cast<int>(count), MPI_BYTE, root, MPI_COMM_WORLD);
  return ncclSuccess;
}
// NOLINTEND(readability-identifier-naming)
