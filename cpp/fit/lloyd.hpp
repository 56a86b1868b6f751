// Lloyd's algorithm, for every metric.
#pragma once

#include <functional>
#include <memory>

#include "fit/assigner.hpp"
#include "fit/center_rules.hpp"
#include "fit/row_costs.hpp"

namespace nearmean {

struct Stopping {
  int max_iterations;
  double tolerance;
};

struct Transfer {
  int64_t row;
  int cluster;
};

// Between calls, every row is at its nearest centre.
class Lloyd {
 public:
  Lloyd(Crew& crew, const Dataset& data, Centers start);

  // Iterates, calling report(moved rows, cost) after each iteration. Leaves no cluster empty
  // unless every row of positive weight is a centre.
  void run(const Stopping& stopping, const std::function<void(int64_t, double)>& report = {});

  // One iteration. Each centre overshoots by `momentum` times the last change of its best place.
  // Returns the centres' total squared shift, which is infinite if a category changed.
  double step(double momentum = 0);
  // Puts each centre without rows on a row, and moves no other.
  void occupy_empty_clusters();
  // Puts the centres elsewhere, keeping the bounds that survive.
  void jump(const Centers& centers);
  // Moves rows by hand, each at most once; then takes a step.
  void transfer(const std::vector<Transfer>& transfers);

  [[nodiscard]] const Centers& centers() const { return centers_; }
  [[nodiscard]] Partition& partition() { return partition_; }
  [[nodiscard]] const Assigner& assigner() const { return assigner_; }
  [[nodiscard]] const Means* means() const { return rules_.means(); }
  [[nodiscard]] double cost();
  [[nodiscard]] ClusterCosts cluster_costs();

 private:
  // From the rules' sums and counts, if they are enough.
  std::optional<double> known_cost();
  void assign();
  void absorb();
  void move_rows(const std::vector<Transfer>& transfers);
  void overshoot(const std::vector<int>& clusters, double momentum);
  double commit_centers(const std::vector<int>& clusters);
  void refill_empty_clusters();
  double mean_variance();

  Crew& crew_;
  const Dataset& data_;
  Centers centers_;
  Centers next_;         // equal to centers_, except while they are being placed
  Centers best_places_;  // while centres overshoot: where the last step would have put them
  Partition partition_;
  Assigner assigner_;
  CenterRules rules_;
  std::vector<char> misplaced_;        // by cluster: its centre is not at its best place
  std::vector<double> cluster_costs_;  // negative where out of date
};

}  // namespace nearmean
