// The one place where threads start and interruptions are noticed.
#pragma once

#include <atomic>
#include <cstdint>

#include "nearmean/execution.hpp"
#include "runtime/buffer.hpp"

namespace nearmean {

// Work is a rough count of nanoseconds on one core. It decides only whether threads are used,
// and callers keep their results independent of which worker takes which task.
class Team {
 public:
  // `pass_work` is that of a typical parallel step; a small one never starts a thread.
  Team(const Execution& execution, double pass_work);

  [[nodiscard]] int size() const { return size_; }

  // Calls task(index, worker) for every index below `count`. Keep tasks under 50 ms. If some
  // throw, the exception of the lowest index is rethrown.
  template <typename Task>
  void run(int64_t count, double work, const Task& task) {
    run_erased(count, work, &task, [](const void* erased, int64_t index, int worker) {
      (*static_cast<const Task*>(erased))(index, worker);
    });
  }

  // For the calling thread, in long serial steps.
  void poll();
  // For any worker, within a long task. Throws if the step is being abandoned.
  void check_in(int worker);

 private:
  using Call = void (*)(const void*, int64_t, int);
  void run_erased(int64_t count, double work, const void* task, Call call);

  const Execution& execution_;
  int size_;
  std::atomic<bool> interrupted_{false};
  double last_poll_;
};

// One T for each worker, on cache lines of its own.
template <typename T>
class PerWorker {
 public:
  explicit PerWorker(const Team& team) : slots_(static_cast<size_t>(team.size())) {}
  T& operator[](int worker) { return slots_[static_cast<size_t>(worker)].value; }

 private:
  struct alignas(kCacheLine) Slot {
    T value;
    char gap[kCacheLine];  // lines are fetched in pairs
  };
  AlignedVector<Slot> slots_;
};

}  // namespace nearmean
