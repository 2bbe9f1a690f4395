#include "deepwell/base/threads.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "deepwell/base/error.h"

namespace deepwell {
namespace {

constexpr int kMaxThreads = 1024;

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
    if (size_ == 1 || in_use_.test_and_set()) return false;
    try {
      while (std::ssize(workers_) + 1 < size_) workers_.emplace_back([this] { serve(); });
    } catch (const std::system_error& error) {
      in_use_.clear();
      throw Error("cannot start {} threads: {}", size(), error.what());
    }

    Job job{task, count};
    job_ = &job;
    announce();
    job.work();
    // A worker that has not arrived by now is not waited for: it finds no job.
    job_ = nullptr;
    while (visitors_.load() > 0) std::this_thread::yield();
    in_use_.clear();
    if (job.error) std::rethrow_exception(job.error);
    return true;
  }

 private:
  struct Job {
    FunctionRef<void(std::int64_t)> task;
    std::int64_t count;
    std::atomic<std::int64_t> next = 0;
    std::mutex error_mutex;
    std::exception_ptr error;
    std::int64_t error_index = 0;

    void work() {
      for (std::int64_t index = next++; index < count; index = next++) {
        try {
          task(index);
        } catch (...) {
          next = count;
          const std::scoped_lock lock(error_mutex);
          if (error && error_index < index) continue;
          error = std::current_exception();
          error_index = index;
        }
      }
    }
  };

  void announce() {
    ++generation_;
    generation_.notify_all();
  }

  void serve() {
    for (int seen = generation_; !stopping_; seen = generation_) {
      ++visitors_;
      if (Job* job = job_) job->work();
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
