// On busy cores, a parallel step ends only once every thread has had its turn, which can take a
// thousand times as long as the work. While that keeps happening, short steps run on one thread.
#pragma once

#include <algorithm>

namespace nearmean {

// All times are nanoseconds.
class Stalls {
 public:
  // After a parallel step that ended `wait` later than its last task.
  void record(double wait, double now) {
    if (wait < kLeastStall) {
      respite_ /= 2;
      return;
    }
    stall_ = std::min(wait, kMostStall);
    until_ = now + respite_ * stall_;
    respite_ = std::min(4 * respite_ + 2, kMostRespite);
  }

  [[nodiscard]] bool outweigh(double work, double now) const {
    return now < until_ && work < 2 * stall_;
  }

 private:
  static constexpr double kLeastStall = 0.5e6;
  static constexpr double kMostStall = 10e6;
  static constexpr int kMostRespite = 30;

  int respite_ = 0;  // in stalls. The first may be chance, and earns none
  double stall_ = 0;
  double until_ = 0;
};

}  // namespace nearmean
