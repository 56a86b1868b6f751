#include "runtime/team.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "runtime/cpu_limit.hpp"
#include "runtime/stalls.hpp"

#ifdef _OPENMP
#include <omp.h>
#ifndef _WIN32
#include <pthread.h>
#endif
#endif

namespace nearmean {
namespace {

struct Abandoned : std::exception {};

struct alignas(kCacheLine) Counter {
  std::atomic<int64_t> value;
};

constexpr double kPollInterval = 30e6;

double nanoseconds() {
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::duration<double, std::nano>(now).count();
}

#ifdef _OPENMP
constexpr const char* kBackend = "openmp";
constexpr double kWorkPerThread = 25e3;
constexpr double kParallelWork = 8e3;

int requested_threads() { return omp_get_max_threads(); }

template <typename Body>
void on_threads(int threads, const Body& body) {
#if !defined(_WIN32) && !defined(KMP_VERSION_MAJOR)
  // libgomp waits for ever on threads that a forked child does not have, so release them first.
  [[maybe_unused]] static const int kRegistered =
      pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);
#endif
#pragma omp parallel num_threads(threads)
  body(omp_get_thread_num());
}
#else
constexpr const char* kBackend = "std::thread";
constexpr double kWorkPerThread = 150e3;
constexpr double kParallelWork = 200e3;

int requested_threads() {
  const char* setting = std::getenv("OMP_NUM_THREADS");  // NOLINT(concurrency-mt-unsafe)
  const long count = setting == nullptr ? 0 : std::strtol(setting, nullptr, 10);
  return count > 0 && count < INT32_MAX ? static_cast<int>(count) : INT32_MAX;
}

template <typename Body>
void on_threads(int threads, const Body& body) {
  std::vector<std::thread> helpers;
  helpers.reserve(static_cast<size_t>(threads));
  try {
    for (int worker = 1; worker < threads; ++worker) helpers.emplace_back(body, worker);
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer threads will do
  }
  body(0);
  for (std::thread& helper : helpers) helper.join();
}
#endif

}  // namespace

int default_threads() { return std::max(1, std::min(requested_threads(), usable_cpus())); }

const char* threading_backend() { return kBackend; }

Team::Team(const Execution& execution, double pass_work)
    : execution_(execution), size_(1), last_poll_(nanoseconds()) {
  const double useful = pass_work / kWorkPerThread;
  if (useful < 2) return;
  const int allowed = execution.threads > 0 ? execution.threads : default_threads();
  size_ = static_cast<int>(std::min({useful, static_cast<double>(allowed), 1024.0}));
}

void Team::poll() {
  if (!execution_.poll) return;
  const double now = nanoseconds();
  if (now - last_poll_ < kPollInterval) return;
  last_poll_ = now;
  try {
    execution_.poll();
  } catch (...) {
    interrupted_ = true;
    throw;
  }
}

void Team::check_in(int worker) {
  if (worker == 0)
    poll();
  else if (interrupted_)
    throw Abandoned();
}

void Team::run_erased(int64_t count, double work, const void* task, Call call) {
  // Reading the clock costs more than the smallest tasks.
  const auto poll_every = static_cast<int64_t>(1 + 2e4 * static_cast<double>(count) / (work + 1e3));
  thread_local Stalls stalls;
  if (size_ == 1 || count < 2 || work < kParallelWork || stalls.outweigh(work, nanoseconds())) {
    for (int64_t index = 0; index < count; ++index) {
      if (index % poll_every == 0) poll();
      call(task, index, 0);
    }
    return;
  }

  // Workers claim runs of tasks: neighbours share pages, and the counter stays quiet.
  const int64_t run = std::clamp<int64_t>(count / (int64_t{16} * size_), 1, 4 * poll_every);
  // Each starts on a share of its own, which its cache may hold from the last pass, and then helps
  // with the others.
  const auto start_of = [&](int share) { return count * share / size_; };
  AlignedVector<Counter> next(static_cast<size_t>(size_));
  for (int share = 0; share < size_; ++share)
    next[share].value.store(start_of(share), std::memory_order_relaxed);
  std::atomic<int64_t> failed{count};
  std::atomic<double> last_done{0};
  std::mutex failure_lock;
  std::exception_ptr failure;
  on_threads(size_, [&](int worker) {
    int64_t index = -1;
    try {
      for (int turn = 0; turn < size_; ++turn) {
        const int share = (worker + turn) % size_;
        std::atomic<int64_t>& unclaimed = next[share].value;
        const auto end = [&, last = start_of(share + 1)] { return std::min(last, failed.load()); };
        while (unclaimed.load(std::memory_order_relaxed) < end()) {
          const int64_t first = unclaimed.fetch_add(run);
          for (int64_t at = first; at < std::min(first + run, end()); ++at) {
            index = at;
            if (worker == 0 && (index - first) % poll_every == 0) poll();
            call(task, index, worker);
          }
        }
      }
      if (index >= 0) last_done.store(nanoseconds(), std::memory_order_relaxed);
    } catch (const Abandoned&) {  // NOLINT(bugprone-empty-catch): the caller has the real exception
    } catch (...) {
      const std::lock_guard<std::mutex> guard(failure_lock);
      if (index < failed) {
        failed = index;
        failure = std::current_exception();
      }
    }
  });
  if (failure) std::rethrow_exception(failure);
  const double now = nanoseconds();
  stalls.record(now - last_done, now);
}

}  // namespace nearmean
