#include "deepwell/base/threads.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <exception>
#include <mutex>
#include <span>
#include <system_error>
#include <thread>
#include <vector>

#include "deepwell/base/error.h"

namespace deepwell {
namespace {

constexpr int kMaxThreads = 1024;

thread_local bool is_in_task = false;

/// Waits until `value` is no longer `old`. The stages of a step follow each other within
/// microseconds, far less than it takes to wake a thread, so this polls before it sleeps. It yields
/// while polling, which keeps it cheap when there are more threads than free cores.
void await_change(const std::atomic<int>& value, int old) {
  using Clock = std::chrono::steady_clock;
  const auto deadline = Clock::now() + std::chrono::milliseconds(2);
  while (value.load() == old) {
    if (Clock::now() < deadline) {
      std::this_thread::yield();
    } else {
      value.wait(old);
    }
  }
}

class Pool {
 public:
  Pool() = default;
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() { dismiss_workers(); }

  int size() const { return size_; }

  void resize(int size) {
    while (in_use_.test_and_set()) std::this_thread::yield();
    dismiss_workers();
    size_ = size;
    in_use_.clear();
  }

  /// Returns false, having run nothing, if the pool is taken.
  bool try_run(std::int64_t count, const FunctionRef<void(std::int64_t)>& task) {
    if (size_ == 1 || is_in_task || in_use_.test_and_set()) return false;
    try {
      if (std::ssize(shares_) != size_) shares_ = std::vector<Share>(size_);
      while (std::ssize(workers_) + 1 < size_)
        workers_.emplace_back([this, thread = workers_.size() + 1] { serve(thread); });
    } catch (const std::system_error& error) {
      in_use_.clear();
      throw Error("cannot start {} threads: {}", size(), error.what());
    }

    for (std::int64_t thread = 0, threads = size_; thread < threads; ++thread) {
      Share& share = shares_[thread];
      share.front = (count * thread + threads - 1) / threads;
      share.back = (count * (thread + 1) + threads - 1) / threads;
      share.unclaimed = share.back - share.front;
    }
    Job job{task, shares_, count};
    job_ = &job;
    announce();
    job.work(0);
    // A worker that has not arrived by now is not waited for: it finds no job.
    job_ = nullptr;
    while (visitors_.load() > 0) std::this_thread::yield();
    in_use_.clear();
    if (job.error) std::rethrow_exception(job.error);
    return true;
  }

 private:
  /// The tasks that one thread starts on. It takes them from the front, and others from the back.
  struct alignas(64) Share {
    std::atomic<std::int64_t> unclaimed;
    std::int64_t front;  // The owner's alone.
    std::atomic<std::int64_t> back;
  };

  /// Each thread has the same part of every job, and so mostly finds its data in its own cache.
  /// Only then does it help the others.
  struct Job {
    FunctionRef<void(std::int64_t)> task;
    std::span<Share> shares;
    std::atomic<std::int64_t> error_index;
    std::mutex error_mutex;
    std::exception_ptr error;

    void work(std::size_t thread) {
      is_in_task = true;
      for (std::size_t turn = 0; turn < shares.size(); ++turn) {
        Share& share = shares[(thread + turn) % shares.size()];
        while (share.unclaimed.fetch_sub(1) > 0) run(turn == 0 ? share.front++ : --share.back);
      }
      is_in_task = false;
    }

    void run(std::int64_t index) {
      try {
        if (index < error_index) task(index);
      } catch (...) {
        const std::scoped_lock lock(error_mutex);
        if (error_index < index) return;
        error = std::current_exception();
        error_index = index;
      }
    }
  };

  void announce() {
    ++generation_;
    generation_.notify_all();
  }

  void serve(std::size_t thread) {
    for (int seen = generation_; !stopping_; seen = generation_) {
      ++visitors_;
      if (Job* job = job_) job->work(thread);
      --visitors_;
      await_change(generation_, seen);
    }
  }

  void dismiss_workers() {
    stopping_ = true;
    announce();
    for (std::thread& worker : workers_) worker.join();
    workers_.clear();
    stopping_ = false;
  }

  std::atomic<int> size_ = available_cores();
  std::vector<std::thread> workers_;
  std::vector<Share> shares_;  // [thread]
  std::atomic_flag in_use_;
  std::atomic<Job*> job_ = nullptr;
  std::atomic<int> generation_ = 0;
  std::atomic<int> visitors_ = 0;  // Workers that may be looking at the job.
  std::atomic<bool> stopping_ = false;
};

Pool& pool() {
  static Pool instance;
  return instance;
}

}  // namespace

int available_cores() {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

int thread_count() { return pool().size(); }

int usable_threads() { return is_in_task ? 1 : thread_count(); }

void set_thread_count(int count) {
  if (count < 1 || count > kMaxThreads) {
    throw Error("the number of threads must be between 1 and {}, not {}", kMaxThreads, count);
  }
  pool().resize(count);
}

void parallel_for(std::int64_t count, FunctionRef<void(std::int64_t)> task) {
  if (count > 1 && pool().try_run(count, task)) return;
  for (std::int64_t index = 0; index < count; ++index) task(index);
}

void parallel_ranges(std::int64_t count, std::int64_t grain,
                     FunctionRef<void(std::int64_t, std::int64_t)> task) {
  parallel_for((count + grain - 1) / grain, [&](std::int64_t index) {
    task(index * grain, std::min(count, (index + 1) * grain));
  });
}

}  // namespace deepwell
