#include "deepwell/distributed/nccl.h"

#include <algorithm>
#include <set>

#include "deepwell/base/log.h"
#include "deepwell/runtime/cuda/gpu.h"

namespace deepwell {
namespace {

using cuda::Gpu;
using cuda::nccl;

/// NCCL's view of the job. Its calls are queued on the GPU like any other work. It is never
/// destroyed: that is collective, and after an error a rank unwinds alone.
struct Communicator {
  const Gpu& gpu;
  cuda::Handle handle = nullptr;

  /// The calls that `queue` makes travel together.
  void in_group(FunctionRef<void()> queue) const {
    const Gpu::Lock lock(gpu);
    nccl().ncclGroupStart();
    queue();
    nccl().ncclGroupEnd();
  }

  void* place_of(const Array& values) const {
    return cuda::pointer_to(gpu.address_of(values, Gpu::Access::change));
  }

  void sum(const Array& values) const {
    if (values.dtype() != DType::float32 && values.dtype() != DType::float64)
      throw Error("arrays of {} cannot be summed over NCCL", values.dtype());
    const int type = values.dtype() == DType::float64 ? cuda::kNcclFloat64 : cuda::kNcclFloat32;
    void* place = place_of(values);
    nccl().ncclAllReduce(place, place, values.size(), type, cuda::kNcclSum, handle,
                         gpu.queue().stream());
  }

  void broadcast(const Array& values, int root) const {
    void* place = place_of(values);
    nccl().ncclBroadcast(place, place, values.byte_count(), cuda::kNcclBytes, root, handle,
                         gpu.queue().stream());
  }
};

class NcclReduction final : public Reduction {
 public:
  NcclReduction(const Communicator& communicator, std::vector<Piece> pieces)
      : communicator_(communicator), pieces_(std::move(pieces)) {}

  void finish() override {
    communicator_.in_group([&] {
      for (const Piece& piece : pieces_) communicator_.sum(piece.gradient);
    });
  }

  /// All teams take the first one's weights, as two GPUs may round an optimizer's sums differently.
  void spread_weights() override {
    communicator_.in_group([&] {
      for (const Piece& piece : pieces_) {
        for (const Array& weights : piece.weights) communicator_.broadcast(weights, piece.owner);
      }
    });
  }

 private:
  const Communicator& communicator_;
  std::vector<Piece> pieces_;
};

class NcclExchange final : public Exchange {
 public:
  NcclExchange(Exchange& hosts, const Gpu& gpu) : hosts_(hosts), communicator_{gpu} {}

  int rank() const override { return hosts_.rank(); }
  int size() const override { return hosts_.size(); }
  void sum(const Array& values) override { hosts_.sum(values); }
  void broadcast(const Array& values) override { hosts_.broadcast(values); }

  void queue_sum(const Array& values) override {
    if (!connect()) return sum(values);
    communicator_.in_group([&] { communicator_.sum(values); });
  }

  std::unique_ptr<Reduction> plan_reduction(const std::vector<Piece>& pieces,
                                            int team_size) override {
    if (!connect()) return hosts_.plan_reduction(pieces, team_size);
    return std::make_unique<NcclReduction>(communicator_, pieces);
  }

 private:
  /// It takes seconds, which only training repays. Returns false if a rank lacks the library.
  bool connect() {
    if (std::exchange(has_tried_, true)) return communicator_.handle != nullptr;
    std::string lack;
    try {
      nccl();
    } catch (const Error& error) {
      lack = error.what();
    }
    const Array lacking = Array::scalar(lack.empty() ? 0.0 : 1.0);
    sum(lacking);
    if (lacking.item() > 0) {
      log_warning("gradients go through the hosts, which is slower: {}",
                  lack.empty() ? "another rank has no NCCL" : lack);
      return false;
    }
    const Gpu::Lock lock(communicator_.gpu);
    cuda::NcclId id{};
    if (rank() == 0) nccl().ncclGetUniqueId(&id);
    std::ranges::copy(text_of_first({id.begin(), id.end()}), id.begin());
    nccl().ncclCommInitRank(&communicator_.handle, size(), id, rank());
    log_info("gradients go through NCCL");
    return true;
  }

  Exchange& hosts_;
  Communicator communicator_;
  bool has_tried_ = false;
};

}  // namespace

std::unique_ptr<Exchange> with_nccl(Exchange& hosts, const Backend& backend) {
  if (hosts.size() == 1) return nullptr;
  const auto* gpu = dynamic_cast<const Gpu*>(&backend);
  const cuda::Uuid own = gpu != nullptr ? gpu->uuid() : cuda::Uuid();
  const std::vector<double> all =
      hosts.gather(std::vector<double>(own.begin(), own.end())).to_vector();
  std::set<std::vector<double>> taken{std::vector<double>(own.size(), 0)};
  for (auto uuid = all.begin(); uuid != all.end(); uuid += std::ssize(own)) {
    if (!taken.emplace(uuid, uuid + std::ssize(own)).second) return nullptr;
  }
  return std::make_unique<NcclExchange>(hosts, *gpu);
}

}  // namespace deepwell
