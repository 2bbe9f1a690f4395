#include "deepwell/runtime/cuda/launches.h"

#include <algorithm>
#include <limits>

#include "deepwell/graph/host_map.h"

// Starting a kernel takes as long as most jobs do, so each job joins the earliest launch that it
// may.

namespace deepwell::cuda {
namespace {

constexpr std::size_t kMostParts = 32;

/// What is made early is held for longer, so a large job moves up by no more launches than this.
constexpr int kFarthestMove = 6;

class Packer {
 public:
  explicit Packer(Places& places) : places_(places) {
    for (int buffer = 0; buffer < std::ssize(places.buffers); ++buffer)
      memory_.push_back(places.memory_of(buffer));
    written_.assign(memory_.size(), -1);
    used_ = written_;
  }

  void add(Job job) {
    const int awaited = last_conflict(job);
    if (job.is_small && awaited >= 0 && follow_in(awaited, job)) return;
    const int count = static_cast<int>(launches.size());
    int index = std::max(awaited + 1, job.is_small ? 0 : count - kFarthestMove);
    for (const int buffer : job.pads) index = std::max(index, written_[memory_[buffer]]);
    while (index < count && !has_room(launches[index], job)) ++index;
    if (index == count) launches.push_back({job.kind});
    record(job, index);
    launches[index].parts.emplace_back().push_back(std::move(job));
  }

  void set_lifetimes() {
    for (Buffer& buffer : places_.buffers) {
      buffer.first = std::numeric_limits<int>::max();
      buffer.last = -1;
    }
    for (int index = 0; index < std::ssize(launches); ++index) {
      for (const Launch::Part& part : launches[index].parts) {
        for (const Job& job : part) {
          for (const int buffer : job.buffers) {
            places_.buffers[buffer].first = std::min(places_.buffers[buffer].first, index);
            places_.buffers[buffer].last = index;
          }
        }
      }
    }
  }

  std::vector<Launch> launches;

 private:
  static bool has_room(const Launch& launch, const Job& job) {
    return launch.is_kernel() && launch.kind == job.kind && launch.parts.size() < kMostParts;
  }

  int last_conflict(const Job& job) const {
    int last = -1;
    for (const int buffer : job.reads) last = std::max(last, written_[memory_[buffer]]);
    for (const int buffer : job.writes) last = std::max(last, used_[memory_[buffer]]);
    return last;
  }

  bool meet(const std::vector<int>& some, const std::vector<int>& others) const {
    return std::ranges::find_first_of(
               some, others, [&](int a, int b) { return memory_[a] == memory_[b]; }) != some.end();
  }

  bool conflict(const Job& a, const Job& b) const {
    return meet(a.writes, b.buffers) || meet(a.buffers, b.writes);
  }

  /// Puts the job behind what it waits for in that launch, if all of that is small too.
  bool follow_in(int index, Job& job) {
    std::vector<Launch::Part>& parts = launches[index].parts;
    const auto is_awaited = [&](const Launch::Part& part) {
      return std::ranges::any_of(part, [&](const Job& other) { return conflict(job, other); });
    };
    for (const Launch::Part& part : parts) {
      if (!part[0].is_small && is_awaited(part)) return false;
    }
    Launch::Part joined;
    for (Launch::Part& part : parts) {
      if (!is_awaited(part)) continue;
      std::ranges::move(part, std::back_inserter(joined));
      part.clear();
    }
    std::erase_if(parts, [](const Launch::Part& part) { return part.empty(); });
    record(job, index);
    joined.push_back(std::move(job));
    parts.push_back(std::move(joined));
    return true;
  }

  void record(const Job& job, int index) {
    for (const int buffer : job.writes) written_[memory_[buffer]] = index;
    for (const int buffer : job.buffers)
      used_[memory_[buffer]] = std::max(used_[memory_[buffer]], index);
  }

  Places& places_;
  std::vector<int> memory_;          // [buffer]
  std::vector<int> written_, used_;  // [memory], the last launch that did so.
};

}  // namespace

Launches plan_launches(const Schedule& schedule) {
  Places places{schedule.buffers};
  std::vector<Job> jobs;
  for (const Stage& stage : schedule.stages) {
    const Instruction& first = stage.instructions[0];
    if (HostMap::function_of(first.tensor.node()) != nullptr) {
      jobs.push_back(outside_job(Job::Kind::host, first));
    } else if (stage.rows || !add_product_jobs(first, places, jobs)) {
      add_loop_jobs(stage, places, jobs);
    }
  }
  Packer packer(places);
  for (Job& job : jobs) packer.add(std::move(job));
  packer.set_lifetimes();
  return {std::move(places), std::move(packer.launches)};
}

KernelSource source_of(const Launch& launch) {
  constexpr std::string_view kParameters =
      "const Word* __restrict__ table, const Index* __restrict__ extents, Fault* fault";
  KernelSource source;
  std::string body = "Index begin = 0;\n";
  std::size_t word = launch.parts.size();
  for (std::size_t index = 0; index < launch.parts.size(); ++index) {
    body += fmt::format(
        "if (blockIdx.x < table[{0}]) {{\nconst Team blocks{{blockIdx.x - begin, Index(table[{0}]) "
        "- begin}};\n",
        index);
    for (const Job& job : launch.parts[index]) {
      const std::string name = "job_" + digest(job.code);
      source.parts.push_back(
          fmt::format("static __device__ __noinline__ void {}({}, Team blocks) {{\n{}}}\n", name,
                      kParameters, job.code));
      if (&job != launch.parts[index].data()) body += "__syncthreads();\n";
      body += fmt::format("{}(table + {}, extents, fault, blocks);\n", name, word);
      word += Job::kFirstBufferWord + job.buffers.size();
    }
    body += fmt::format("return;\n}}\nbegin = table[{}];\n", index);
  }
  source.name = "kernel_" + digest(body);
  source.parts.push_back(
      fmt::format("extern \"C\" __global__ void __launch_bounds__(kThreads) {}({}) {{\n{}}}\n",
                  source.name, kParameters, body));
  return source;
}

}  // namespace deepwell::cuda
