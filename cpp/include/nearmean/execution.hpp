// How a long call may use the machine.
#pragma once

#include <functional>

namespace nearmean {

struct Execution {
  int threads = 0;  // 0: default_threads()
  // Called on the calling thread every few hundredths of a second. It may throw to stop the call.
  std::function<void()> poll;
};

// The least of OpenMP's setting, the affinity mask and the container's CPU quota.
int default_threads();

// "openmp" or "std::thread".
const char* threading_backend();

}  // namespace nearmean
