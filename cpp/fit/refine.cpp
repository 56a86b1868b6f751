#include "fit/refine.hpp"

#include <cmath>
#include <map>
#include <utility>

#include "fit/hartigan.hpp"
#include "fit/sparse_moves.hpp"
#include "fit/sparse_search.hpp"
#include "fit/swaps.hpp"
#include "fit/trials.hpp"

namespace nearmean {
namespace {

// Iterates with Nesterov's momentum, dropped whenever the cost rises. Gives up once the gains of
// a few more iterations like the last would not reach `target`.
Descent descend(Lloyd& lloyd, int max_iterations, double least_gain, double target = HUGE_VAL) {
  constexpr double kMostMomentum = 0.9;
  const bool continuous = lloyd.centers().dims > 0;
  Descent done{lloyd.cost(), 0};
  for (int streak = 0; done.iterations < max_iterations;) {
    const double momentum = continuous ? std::min(kMostMomentum, streak / (streak + 3.0)) : 0;
    const double shift = lloyd.step(momentum);
    const double gain = done.cost - lloyd.cost();
    done = {done.cost - gain, done.iterations + 1};
    if (gain < 0 && momentum > 0) {
      streak = 0;
      continue;
    }
    ++streak;
    if (shift == 0 || (streak > 1 && gain <= least_gain * done.cost)) break;
    if (done.hopeless(gain, target)) break;
  }
  return done;
}

int move_single_rows(Crew& crew, Lloyd& lloyd, int rounds, double least_gain) {
  if (rounds > 0 && lloyd.partition().data.source.sparse())
    return move_sparse_rows(crew, lloyd, rounds, least_gain);
  int round = 0;
  for (double cost = lloyd.cost(); round < rounds && hartigan_round(crew, lloyd) > 0;) {
    ++round;
    const double before = std::exchange(cost, lloyd.cost());
    if (before - cost <= least_gain * cost) break;
  }
  return round;
}

bool goes_by_sums(Lloyd& lloyd, const Effort& effort) {
  return effort.by_sums && lloyd.means()->precise(lloyd.cost()) &&
         has_even_weights(lloyd.partition().data);
}

// The best results so far, no two with their centres in much the same places.
class Finalists {
 public:
  Finalists(const Layout& layout, int size, double row_cost)
      : layout_(layout), size_(size), near_(row_cost * 0.1) {}

  void offer(double cost, const Centers& centers) {
    const auto twin = std::find_if(found_.begin(), found_.end(), [&](const auto& entry) {
      return size_ == 1 || alike(entry.second, centers);
    });
    if (twin != found_.end() && twin->first <= cost) return;
    if (twin != found_.end()) found_.erase(twin);
    found_.emplace(cost, centers);
    if (static_cast<int>(found_.size()) > size_) found_.erase(std::prev(found_.end()));
  }

  // Those whose cost is within this share of the least, best first.
  [[nodiscard]] std::vector<Centers> within(double share) const {
    std::vector<Centers> close;
    for (const auto& [cost, centers] : found_) {
      if (cost <= found_.begin()->first * (1 + share)) close.push_back(centers);
    }
    return close;
  }

 private:
  [[nodiscard]] bool alike(const Centers& a, const Centers& b) const {
    std::vector<double> costs(static_cast<size_t>(b.count));
    for (int center = 0; center < a.count; ++center) {
      layout_.kernels.row_costs(layout_.geometry, a.as_rows(), center, b.view(), costs.data());
      if (*std::min_element(costs.begin(), costs.end()) > near_) return false;
    }
    return true;
  }

  const Layout& layout_;
  const int size_;
  const double near_;
  std::multimap<double, Centers> found_;
};

}  // namespace

std::vector<Centers> search(Crew& crew, Lloyd& lloyd, const Effort& effort, Random& random) {
  if (goes_by_sums(lloyd, effort)) {
    search_sparse_run(crew, lloyd, effort, random);
    return {lloyd.centers()};
  }
  // Single-row moves can rescue a trial that is a little behind.
  const double allowance = effort.hartigan_in_search ? 1 + 1.0 / lloyd.centers().count / 8 : 1;
  const auto settle = [&](double target) {
    Descent done = descend(lloyd, effort.trial_iterations(), effort.least_gain, target * allowance);
    done.iterations += 2;
    if (!effort.hartigan_in_search || done.cost > target * allowance) return done;
    const int rounds =
        move_single_rows(crew, lloyd, effort.hartigan_rounds, effort.least_gain / 10);
    return Descent{lloyd.cost(), done.iterations + 3 * rounds};
  };
  const Centers first = lloyd.centers();
  const double first_cost = lloyd.cost();
  Descent start = settle(HUGE_VAL);
  if (start.cost > first_cost) {
    lloyd.jump(first);
    start.cost = first_cost;
  }
  auto swaps = std::make_unique<Swaps>(crew, lloyd);
  const Dataset& data = lloyd.partition().data;
  Finalists finalists(data.layout(), effort.finalists,
                      start.cost / weighted_sum(crew, data, nullptr));
  finalists.offer(start.cost, lloyd.centers());

  for (Trials trials(effort, first.count, start); trials.go_on();) {
    lloyd.jump(swaps->propose(trials, random));
    const Descent trial = settle(trials.best());
    finalists.offer(trial.cost, lloyd.centers());
    if (trials.record(trial, random)) swaps = std::make_unique<Swaps>(crew, lloyd);
  }
  lloyd.jump(swaps->centers());
  // The sample cannot rank results that are closer than its own noise.
  return finalists.within(0.5 / std::sqrt(static_cast<double>(data.rows())));
}

std::unique_ptr<Lloyd> pick_finalist(Crew& crew, const Dataset& data,
                                     const std::vector<Centers>& finalists) {
  auto lloyd = std::make_unique<Lloyd>(crew, data, finalists.back());
  if (finalists.size() == 1) return lloyd;
  Centers best;
  double least = HUGE_VAL;
  // Backwards, so that the likeliest winner is already in place at the end.
  for (auto finalist = finalists.rbegin(); finalist != finalists.rend(); ++finalist) {
    if (finalist != finalists.rbegin()) lloyd->jump(*finalist);
    const double cost = descend(*lloyd, 2, 0).cost;
    if (cost > least) continue;
    least = cost;
    best = lloyd->centers();
  }
  lloyd->jump(best);
  return lloyd;
}

void polish(Crew& crew, Lloyd& lloyd, const Effort& effort) {
  const Centers start = lloyd.centers();
  if (start.dims == 0) return;  // modes have neither momentum nor single-row moves
  const double before = lloyd.cost();
  // Sparse rows move for less than an iteration costs, so their moves do all the work.
  if (effort.hartigan_rounds == 0 || !lloyd.partition().data.source.sparse()) {
    descend(lloyd, effort.descent_iterations, effort.polish_gain);
    lloyd.step();
  }
  move_single_rows(crew, lloyd, effort.hartigan_rounds, effort.polish_gain);
  if (lloyd.cost() > before) lloyd.jump(start);
}

void search_and_polish(Crew& crew, Lloyd& lloyd, const Effort& effort, Random& random) {
  if (goes_by_sums(lloyd, effort)) return search_sparse_run(crew, lloyd, effort, random);
  search(crew, lloyd, effort, random);
  polish(crew, lloyd, effort);
}

}  // namespace nearmean
