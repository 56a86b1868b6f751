#include "runtime/cpu_limit.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <thread>

#ifdef __linux__
#include <sched.h>
#endif

namespace nearmean {
namespace {

// "max" and -1 both mean no limit.
double quota_in(const std::string& folder) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? quota / period : HUGE_VAL;
}

}  // namespace

int cpu_quota(const std::string& root) {
  double tightest = HUGE_VAL;
  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, path);) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos)
      continue;
    const std::string mount =
        root + (controllers.empty() ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu");
    // A parent's quota binds too, and a container may see its own group at the mount's root.
    for (;; path.erase(path.rfind('/'))) {
      tightest = std::min(tightest, quota_in(mount + path));
      if (path.find('/') == std::string::npos) break;
    }
  }
  return tightest < 1e6 ? static_cast<int>(std::ceil(tightest)) : 0;
}

int usable_cpus() {
#ifdef __linux__
  static const int kQuota = cpu_quota("");
  cpu_set_t mask;
  const int cpus = sched_getaffinity(0, sizeof mask, &mask) == 0
                       ? CPU_COUNT(&mask)
                       : static_cast<int>(std::thread::hardware_concurrency());
  return kQuota > 0 ? std::min(cpus, kQuota) : cpus;
#else
  return static_cast<int>(std::thread::hardware_concurrency());
#endif
}

}  // namespace nearmean
