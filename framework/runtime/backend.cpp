#include "deepwell/runtime/backend.h"

#include <atomic>
#include <cstdlib>

#include "deepwell/base/text.h"
#include "deepwell/runtime/cuda/gpu.h"

namespace deepwell {
namespace {

std::atomic<const Backend*> chosen_backend = nullptr;

/// Among the ranks on this host, according to Open MPI, MPICH, MVAPICH or Slurm.
[[maybe_unused]] int local_rank() {
  for (const char* name : {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
                           "MV2_COMM_WORLD_LOCAL_RANK", "SLURM_LOCALID"}) {
    if (const char* rank = std::getenv(name)) return to_number<int>(rank).value_or(0);
  }
  return 0;
}

}  // namespace

Error index_error(std::int64_t index, std::int64_t rows) {
  return Error("index {} is outside the {} rows that it addresses", index, rows);
}

Error groups_error(std::int64_t rows, std::int64_t pairs) {
  return Error("the groups do not add up to {} rows and {} pairs", rows, pairs);
}

const Backend& backend_for(std::string_view device) {
  if (device == "auto") {
    const char* named = std::getenv("DEEPWELL_DEVICE");
    if (named == nullptr || *named == '\0' || named == device) return cpu_backend();
    return *within("DEEPWELL_DEVICE", [&] { return &backend_for(named); });
  }
  if (device == "cpu") return cpu_backend();
#ifndef __EMSCRIPTEN__
  constexpr std::string_view kNumbered = "cuda:";
  if (device == "cuda") return cuda::Gpu::numbered(local_rank() % cuda::Gpu::count());
  if (device.starts_with(kNumbered)) {
    if (const auto number = to_number<int>(device.substr(kNumbered.size())))
      return cuda::Gpu::numbered(*number);
  }
#endif
  throw Error("the device is '{}', not auto, cpu, cuda or cuda:N", device);
}

const Backend& default_backend() {
  const Backend* chosen = chosen_backend;
  return chosen != nullptr ? *chosen : backend_for("auto");
}

void set_default_backend(const Backend& backend) { chosen_backend = &backend; }

}  // namespace deepwell
