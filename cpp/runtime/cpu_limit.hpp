// How many processors this process may use.
#pragma once

#include <string>

namespace nearmean {

// The tightest CPU quota of this process's control groups (v1 or v2), rounded up; 0 if none.
// `root` is put before /proc and /sys.
int cpu_quota(const std::string& root);

// The affinity mask, capped by that quota.
int usable_cpus();

}  // namespace nearmean
