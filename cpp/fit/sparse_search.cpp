#include "fit/sparse_search.hpp"

#include <cmath>
#include <utility>

#include "fit/sparse_moves.hpp"
#include "fit/trials.hpp"

namespace nearmean {
namespace {

// A round visits the rows that ask for it, and then the closest ones again. If those have little to
// gain, so have the rest. The first round counts as two iterations.
Descent settle(SparseMoves& moves, int rounds, double least_saved, double target = HUGE_VAL) {
  for (int round = 1;; ++round) {
    const double saved_again = moves.sweep() > least_saved ? moves.sweep() : 0;
    const Descent done{moves.cost(), round + 1};
    if (saved_again <= least_saved || round >= rounds || done.hopeless(saved_again, target))
      return done;
    moves.unsettle();
  }
}

void hand_over(const SparseMoves& moves, Lloyd& lloyd) {
  const std::vector<Transfer> transfers =
      transfers_between(lloyd.partition().labels.data(), moves.placing().labels);
  if (transfers.empty())
    lloyd.step();
  else
    lloyd.transfer(transfers);
}

// A settled clustering, to swap from and to go back to.
class Standing {
 public:
  Standing(const SparseMoves& moves, const Dataset& data)
      : placing_(moves.placing()),
        costs_(moves.costs()),
        losses_(costs_.size()),
        members_(costs_.size()) {
    for (int64_t row = 0; row < data.rows(); ++row) {
      if (data.weight(row) == 0) continue;
      losses_[placing_.labels[row]] -= placing_.rivals[row].gain;
      members_[placing_.labels[row]].push_back(row);
    }
  }

  [[nodiscard]] const SparseMoves::Placing& placing() const { return placing_; }

  // After up to `count` swaps. The rows of both clusters in each ask for a visit.
  SparseMoves::Placing swapped(int count, double noise, Random& random) const {
    const std::vector<int> cheapest = ranked(losses_, noise, random);
    const std::vector<int> costliest = ranked(costs_, noise, random);
    SparseMoves::Placing next = placing_;
    std::vector<char> taken(costs_.size());
    auto host = costliest.rbegin();
    for (const int leaver : cheapest) {
      if (std::exchange(taken[leaver], 1) != 0) continue;
      host = std::find_if(host, costliest.rend(),
                          [&](int c) { return taken[c] == 0 && members_[c].size() > 1; });
      if (host == costliest.rend() || count-- == 0) break;
      taken[*host] = 1;
      for (const int64_t row : members_[leaver]) {
        next.labels[row] = std::exchange(next.rivals[row], {leaver, 0}).cluster;
        taken[next.labels[row]] = 1;
      }
      const std::vector<int64_t>& rows = members_[*host];
      for (const int64_t row : rows) next.rivals[row].gain = 0;
      next.labels[rows[random.below(static_cast<int64_t>(rows.size()))]] = leaver;
    }
    return next;
  }

 private:
  SparseMoves::Placing placing_;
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
  Standing best(moves, data);
  while (trials.go_on()) {
    moves.force(best.swapped(trials.swaps(), trials.noise(), random));
    Descent trial = settle(moves, effort.trial_iterations(), least_saved, trials.best());
    trial.iterations += 12 / clusters;  // large clusters have many rows to move
    if (trials.record(trial, random)) best = Standing(moves, data);
  }
  moves.force(best.placing());
}

void search_sparse_run(Crew& crew, Lloyd& lloyd, const Effort& effort, Random& random) {
  const double cost = lloyd.cost();
  SparseMoves moves(crew, lloyd.partition());
  search_by_moves(moves, lloyd.partition().data, cost, effort, random);
  settle(moves, effort.hartigan_rounds, effort.polish_gain * cost);
  hand_over(moves, lloyd);
}

}  // namespace nearmean
