#include "fit/sparse_search.hpp"

#include <cmath>
#include <utility>

#include "fit/sparse_moves.hpp"
#include "fit/trials.hpp"

namespace nearmean {
namespace {

// A trial has a target, and leaves alone the rows that its swaps do not disturb.
Descent settle(SparseMoves& moves, int rounds, double least_saved, double target = HUGE_VAL) {
  const auto visit = target < HUGE_VAL ? SparseMoves::Visit::disturbed : SparseMoves::Visit::all;
  Descent done{0, 0};
  double saved = 0;
  do {
    saved = moves.sweep(visit);
    done = {moves.cost(), done.iterations + 1};
  } while (saved > least_saved && done.iterations < rounds && !done.hopeless(saved, target));
  return done;
}

void hand_over(const SparseMoves& moves, Lloyd& lloyd) {
  const std::vector<Transfer> transfers =
      transfers_between(lloyd.partition().labels.data(), moves.labels());
  if (transfers.empty())
    lloyd.step();
  else
    lloyd.transfer(transfers);
}

// A settled clustering, to swap from and to go back to.
class Standing {
 public:
  Standing(const SparseMoves& moves, const Dataset& data)
      : labels_(moves.labels()),
        rivals_(moves.rivals()),
        costs_(moves.costs()),
        losses_(costs_.size()),
        members_(costs_.size()) {
    for (int64_t row = 0; row < data.rows(); ++row) {
      if (data.weight(row) == 0) continue;
      losses_[labels_[row]] -= rivals_[row].gain;
      members_[labels_[row]].push_back(row);
    }
  }

  [[nodiscard]] const std::vector<int32_t>& labels() const { return labels_; }

  // The labels after up to `count` swaps.
  std::vector<int32_t> swapped(int count, double noise, Random& random) const {
    const std::vector<int> cheapest = ranked(losses_, noise, random);
    const std::vector<int> costliest = ranked(costs_, noise, random);
    std::vector<int32_t> labels = labels_;
    std::vector<char> taken(costs_.size());
    auto host = costliest.rbegin();
    for (const int leaver : cheapest) {
      if (std::exchange(taken[leaver], 1) != 0) continue;
      host = std::find_if(host, costliest.rend(),
                          [&](int c) { return taken[c] == 0 && members_[c].size() > 1; });
      if (host == costliest.rend() || count-- == 0) break;
      taken[*host] = 1;
      for (const int64_t row : members_[leaver]) taken[labels[row] = rivals_[row].cluster] = 1;
      const std::vector<int64_t>& rows = members_[*host];
      labels[rows[random.below(static_cast<int64_t>(rows.size()))]] = leaver;
    }
    return labels;
  }

 private:
  std::vector<int32_t> labels_;
  std::vector<SparseMoves::Choice> rivals_;
  std::vector<double> costs_;
  std::vector<double> losses_;  // if each row went to its rival
  std::vector<std::vector<int64_t>> members_;
};

}  // namespace

int move_sparse_rows(Crew& crew, Lloyd& lloyd, int rounds, double least_gain) {
  SparseMoves moves(crew, lloyd.partition());
  const int made = settle(moves, rounds, least_gain * lloyd.cost()).iterations;
  hand_over(moves, lloyd);
  return made;
}

void search_by_moves(SparseMoves& moves, const Dataset& data, double cost, const Effort& effort,
                     Random& random) {
  const auto clusters = static_cast<int>(moves.costs().size());
  const double least_saved = effort.least_gain * cost;
  Trials trials(effort, clusters, settle(moves, effort.trial_iterations(), least_saved));
  const auto relabel = [&](const std::vector<int32_t>& labels) {
    moves.force(transfers_between(moves.labels().data(), labels));
  };
  Standing best(moves, data);
  while (trials.go_on()) {
    relabel(best.swapped(trials.swaps(), trials.noise(), random));
    Descent trial = settle(moves, effort.trial_iterations(), least_saved, trials.best());
    trial.iterations += 12 / clusters;  // large clusters have many rows to move
    if (trials.record(trial, random)) best = Standing(moves, data);
  }
  if (moves.labels() != best.labels()) relabel(best.labels());
}

void search_sparse_run(Crew& crew, Lloyd& lloyd, const Effort& effort, Random& random) {
  const double cost = lloyd.cost();
  SparseMoves moves(crew, lloyd.partition());
  search_by_moves(moves, lloyd.partition().data, cost, effort, random);
  settle(moves, effort.hartigan_rounds, effort.polish_gain * cost);
  hand_over(moves, lloyd);
}

}  // namespace nearmean
