#include <algorithm>
#include <chrono>
#include <list>

#include "deepwell/base/sizes.h"
#include "deepwell/graph/host_map.h"
#include "deepwell/graph/leaves.h"
#include "deepwell/runtime/arena.h"
#include "deepwell/runtime/cuda/gpu.h"
#include "deepwell/runtime/cuda/launches.h"
#include "deepwell/runtime/profile.h"

// Kernels read the extents of each run from the GPU's memory. All else about a run (its places in
// the arena, its blocks, the sizes given to cuBLAS) is planned for capacities somewhat above them.
// So one plan, and one CUDA graph, serves batch after batch although their edges differ in number.

namespace deepwell::cuda {
namespace {

constexpr std::size_t kMostPlans = 32;
constexpr std::int64_t kMostElements = std::int64_t{1} << 31;

/// Capacity is wasted only by cuBLAS, and small extents waste nothing that matters.
bool serves(std::int64_t capacity, std::int64_t extent) {
  return extent <= capacity && capacity <= extent + extent / 2 + 16;
}

std::int64_t capacity_for(std::int64_t extent) { return extent + extent / 8; }

/// cuBLAS's matrices are column-major, so it computes the transpose, with the factors exchanged.
template <class T>
void call_gemm(const auto& single, const auto& batched, Handle handle, const Node& node,
               const Bindings& capacities, const std::array<Address, 3>& addresses) {
  const auto size = [&](const Shape& shape, int axis) {
    return static_cast<int>(shape[axis].value(capacities));
  };
  const auto turn_a = static_cast<int>(node.get("transpose_a"));
  const auto turn_b = static_cast<int>(node.get("transpose_b"));
  const Shape& shape = node.type.shape;
  const int rows = size(shape, -2), columns = size(shape, -1);
  const int depth = size(node.operands[0].shape(), turn_a != 0 ? -2 : -1);
  const auto count = static_cast<int>(shape.part(0, shape.rank() - 2).count().value(capacities));
  if (rows == 0 || count == 0) return;
  const int a_step = std::max(1, turn_a != 0 ? rows : depth);
  const int b_step = std::max(1, turn_b != 0 ? depth : columns);
  const T one = 1, zero = 0;
  const T *a = pointer_to<T>(addresses[0]), *b = pointer_to<T>(addresses[1]);
  T* c = pointer_to<T>(addresses[2]);
  if (count == 1)
    return single(handle, turn_b, turn_a, columns, rows, depth, &one, b, b_step, a, a_step, &zero,
                  c, columns);
  batched(handle, turn_b, turn_a, columns, rows, depth, &one, b, b_step,
          std::int64_t{depth} * columns, a, a_step, std::int64_t{depth} * rows, &zero, c, columns,
          std::int64_t{rows} * columns, count);
}

class GpuExecutable final : public Executable {
 public:
  GpuExecutable(const Gpu& gpu, const Schedule& schedule) : gpu_(gpu), schedule_(schedule) {}
  GpuExecutable(const GpuExecutable&) = delete;
  GpuExecutable& operator=(const GpuExecutable&) = delete;
  // NOLINTNEXTLINE(bugprone-exception-escape): the driver has been loaded already.
  ~GpuExecutable() override {
    const Gpu::Lock lock(gpu_);
    plans_.clear();
  }

  void run(const Bindings& bindings, std::span<const Array> inputs, std::span<const Array> results,
           FunctionRef<void(std::size_t)> after_stage) override {
    {
      const Gpu::Lock lock(gpu_);
      if (!work_) prepare();
      Plan& plan = plan_for(bindings, lacks_room(inputs, results));
      bind(plan, inputs, results);
      send_extents(bindings);
      start(plan, bindings);
    }
    for (std::size_t stage = 0; stage < schedule_.stages.size(); ++stage) after_stage(stage);
  }

 private:
  struct GraphDeleter {
    void operator()(void* graph) const { driver().cuGraphExecDestroy.raw(graph); }
  };

  struct Plan {
    struct Sized {
      Spread spread;
      std::optional<std::int64_t> tiles;  // In the arena.
    };
    struct Grid {
      std::vector<Sized> jobs;
      std::vector<std::int64_t> part_ends;  // Blocks.
      std::int64_t shared_bytes = 0;
      std::int64_t first_word = 0;
    };

    Bindings capacities;
    std::vector<std::int64_t> bytes, offsets;  // [buffer]
    std::vector<Grid> grids;                   // [launch]
    std::int64_t arena_bytes = 0;

    /// [buffer], and then the arena. The table and the graph hold these.
    std::vector<Address> addresses;
    Memory table;
    /// A first run goes without a graph, which might never be used again. It also lets the driver
    /// and cuBLAS load what they need.
    bool has_run = false;
    std::unique_ptr<void, GraphDeleter> graph;
  };

  const std::vector<Buffer>& buffers() const { return work_->places.buffers; }

  /// Waits until the first run, as some programs never have one.
  void prepare() {
    Launches work = plan_launches(schedule_);
    std::vector<KernelSource> sources;
    for (const Launch& launch : work.launches) {
      if (launch.is_kernel()) sources.push_back(source_of(launch));
      needs_host_ |= launch.kind == Job::Kind::host;
    }
    kernels_ = gpu_.load(sources);
    device_extents_ =
        Memory(gpu_, std::ssize(work.places.symbols) * std::int64_t{sizeof(unsigned)});
    work_ = std::move(work);
  }

  /// Whether an array whose size varies is a view, or has no memory: neither can be padded.
  bool lacks_room(std::span<const Array> inputs, std::span<const Array> results) const {
    const auto any = [](std::span<const Array> arrays, const Tensors& tensors) {
      for (std::size_t index = 0; index < arrays.size(); ++index) {
        const Array& array = arrays[index];
        if ((array.is_view() || array.storage() == nullptr) && !is_fixed(tensors[index]))
          return true;
      }
      return false;
    };
    return any(inputs, schedule_.inputs) || any(results, schedule_.results);
  }

  Plan& plan_for(const Bindings& bindings, bool exactly) {
    const auto fits = [&](const Plan& plan) {
      return exactly ? plan.capacities == bindings
                     : std::ranges::equal(plan.capacities, bindings,
                                          [](const auto& capacity, const auto& extent) {
                                            return serves(capacity.second, extent.second);
                                          });
    };
    if (const auto found = std::ranges::find_if(plans_, fits); found != plans_.end()) {
      plans_.splice(plans_.begin(), plans_, found);
      return plans_.front();
    }
    Plan plan{bindings};
    for (auto& [symbol, value] : plan.capacities) value = exactly ? value : capacity_for(value);
    measure_buffers(plan);
    lay_out(plan);
    if (plans_.size() == kMostPlans) plans_.pop_back();
    return plans_.emplace_front(std::move(plan));
  }

  void measure_buffers(Plan& plan) const {
    for (const Buffer& buffer : buffers()) {
      const std::int64_t count = buffer.tensor.shape().count().value(plan.capacities);
      if (count >= kMostElements) {
        throw Error(
            "a tensor on a GPU has fewer than 2^31 elements, and {} needs room for {}; use a "
            "smaller batch",
            buffer.tensor.type(), count);
      }
      plan.bytes.push_back(count * byte_size(buffer.tensor.dtype()));
    }
  }

  void lay_out(Plan& plan) const {
    ArenaPlanner planner;
    plan.offsets.assign(buffers().size(), -1);
    for (int index = 0; index < std::ssize(work_->launches); ++index) {
      const Launch& launch = work_->launches[index];
      Plan::Grid& grid = plan.grids.emplace_back();
      std::int64_t blocks = 0;
      for (const Launch::Part& part : launch.parts) {
        for (const Job& job : part) {
          for (const int buffer : job.buffers) {
            const Buffer& used = buffers()[buffer];
            if (used.kind == Buffer::Kind::temporary && plan.offsets[buffer] < 0)
              plan.offsets[buffer] = planner.place(plan.bytes[buffer], index, used.last);
          }
          if (!launch.is_kernel()) continue;
          auto& [spread, tiles] = grid.jobs.emplace_back();
          spread = job.spread(plan.capacities, part.size() == 1 ? gpu_.processors() : 1);
          if (part.size() > 1) spread.blocks = 1;
          if (spread.tile_bytes > kMostSharedBytes) {
            tiles = planner.place(spread.blocks * spread.tile_bytes, index, index);
          } else {
            grid.shared_bytes = std::max(grid.shared_bytes, spread.tile_bytes);
          }
        }
        if (launch.is_kernel()) grid.part_ends.push_back(blocks += grid.jobs.back().spread.blocks);
      }
    }
    plan.arena_bytes = planner.size();
  }

  /// Brings the arrays to the GPU, and the plan's table up to date.
  void bind(Plan& plan, std::span<const Array> inputs, std::span<const Array> results) {
    find_addresses(plan, inputs, results);
    if (addresses_ == plan.addresses) return;
    find_addresses(plan, inputs, results);  // An array that is fed twice may have moved.
    plan.addresses.clear();
    plan.graph.reset();
    plan.has_run = false;
    send_table(plan);
    plan.addresses = addresses_;
  }

  void find_addresses(const Plan& plan, std::span<const Array> inputs,
                      std::span<const Array> results) {
    addresses_.assign(buffers().size() + 1, gpu_.arena(plan.arena_bytes));
    // Results come last: one may replace a variable, which has to arrive first.
    for (const Gpu::Access access : {Gpu::Access::read, Gpu::Access::replace}) {
      for (std::size_t index = 0; index < buffers().size(); ++index) {
        const Buffer& buffer = buffers()[index];
        const bool is_result = buffer.kind == Buffer::Kind::result;
        if (buffer.last < 0 || is_result != (access == Gpu::Access::replace)) continue;
        if (buffer.kind == Buffer::Kind::temporary) {
          addresses_[index] += plan.offsets[index];
          continue;
        }
        const Array& array = is_result                            ? results[buffer.position]
                             : buffer.kind == Buffer::Kind::input ? inputs[buffer.position]
                                                                  : stored_array(buffer.tensor);
        addresses_[index] = gpu_.address_of(array, access, plan.bytes[index]);
      }
    }
  }

  void send_table(Plan& plan) const {
    std::vector<Address> words;
    for (std::size_t index = 0; index < plan.grids.size(); ++index) {
      const Launch& launch = work_->launches[index];
      if (!launch.is_kernel()) continue;
      Plan::Grid& grid = plan.grids[index];
      grid.first_word = std::ssize(words);
      words.insert(words.end(), grid.part_ends.begin(), grid.part_ends.end());
      auto sized = grid.jobs.begin();
      for (const Launch::Part& part : launch.parts) {
        for (const Job& job : part) {
          const auto& [spread, tiles] = *sized++;
          words.push_back(spread.parameter);
          words.push_back(tiles ? addresses_.back() + *tiles : 0);
          words.push_back(spread.tile_bytes);
          for (const int buffer : job.buffers) words.push_back(addresses_[buffer]);
        }
      }
    }
    const auto bytes = std::as_bytes(std::span(words));
    if (plan.table.size() == 0) plan.table = Memory(gpu_, std::ssize(bytes));
    gpu_.queue().upload(plan.table.address(), bytes);
  }

  void send_extents(const Bindings& bindings) {
    extents_.clear();
    for (const std::string& symbol : work_->places.symbols)
      extents_.push_back(static_cast<unsigned>(bindings.at(symbol)));
    gpu_.queue().upload(device_extents_.address(), std::as_bytes(std::span(extents_)));
  }

  void start(Plan& plan, const Bindings& bindings) {
    if (work_->launches.empty()) return;
    if (!std::exchange(plan.has_run, true) || needs_host_ || is_profiling())
      return launch_all(plan, bindings);
    if (!plan.graph) plan.graph.reset(gpu_.queue().capture([&] { launch_all(plan, bindings); }));
    driver().cuGraphLaunch(plan.graph.get(), gpu_.queue().stream());
  }

  void launch_all(const Plan& plan, const Bindings& bindings) const {
    const bool is_timed = is_profiling();
    if (is_timed) gpu_.queue().wait();
    auto kernel = kernels_.begin();
    for (std::size_t index = 0; index < plan.grids.size(); ++index) {
      const auto start = std::chrono::steady_clock::now();
      const Launch& launch = work_->launches[index];
      const Plan::Grid& grid = plan.grids[index];
      if (launch.is_kernel()) {
        gpu_.queue().launch(*kernel++, grid.part_ends.back(), grid.shared_bytes,
                            plan.table.address() + grid.first_word * sizeof(Address),
                            device_extents_.address(), gpu_.fault());
      } else if (launch.kind == Job::Kind::blas) {
        multiply(launch.parts[0][0], plan);
      } else {
        map_on_host(launch.parts[0][0], plan, bindings);
      }
      if (!is_timed) continue;
      gpu_.queue().wait();
      record_launch(launch, bindings, std::chrono::steady_clock::now() - start);
    }
  }

  /// Its nodes get equal shares of the time.
  static void record_launch(const Launch& launch, const Bindings& bindings,
                            std::chrono::duration<double> time) {
    Tensors nodes;
    for (const Launch::Part& part : launch.parts) {
      for (const Job& job : part) nodes.insert(nodes.end(), job.nodes.begin(), job.nodes.end());
    }
    for (const Tensor& node : nodes)
      record_time(node.node(), bindings, time.count() / static_cast<double>(nodes.size()));
  }

  void multiply(const Job& job, const Plan& plan) const {
    const Node& node = job.nodes[0].node();
    const std::array addresses{plan.addresses[job.buffers[0]], plan.addresses[job.buffers[1]],
                               plan.addresses[job.buffers[2]]};
    if (node.type.scalar.dtype == DType::float64) {
      call_gemm<double>(blas().cublasDgemm_v2, blas().cublasDgemmStridedBatched, gpu_.blas_handle(),
                        node, plan.capacities, addresses);
    } else {
      call_gemm<float>(blas().cublasSgemm_v2, blas().cublasSgemmStridedBatched, gpu_.blas_handle(),
                       node, plan.capacities, addresses);
    }
  }

  void map_on_host(const Job& job, const Plan& plan, const Bindings& bindings) const {
    const Node& node = job.nodes[0].node();
    const Array rows(DType::float64, node.type.shape.dims(bindings));
    if (rows.size() == 0) return;
    gpu_.queue().download(rows.bytes(), plan.addresses[job.buffers[0]]);
    (*HostMap::function_of(node))(rows.as<double>(), rows.dims().count(1));
    gpu_.queue().upload(plan.addresses[job.buffers[1]], rows.read_bytes());
  }

  const Gpu& gpu_;
  Schedule schedule_;
  std::optional<Launches> work_;
  std::vector<Handle> kernels_;  // Of the launches that have one.
  bool needs_host_ = false;
  std::list<Plan> plans_;  // The last to be used comes first.
  std::vector<Address> addresses_;
  std::vector<unsigned> extents_;
  Memory device_extents_;
};

}  // namespace

std::unique_ptr<Executable> Gpu::compile(const Schedule& schedule) const {
  return std::make_unique<GpuExecutable>(*this, schedule);
}

}  // namespace deepwell::cuda
