#include "fit/refine.hpp"

#include <cmath>
#include <map>
#include <utility>

#include "fit/hartigan.hpp"
#include "fit/sparse_moves.hpp"
#include "fit/swaps.hpp"

namespace nearmean {
namespace {

constexpr double kSameCost = 1e-9;
constexpr double kRealGain = 0.25;
constexpr double kCostlyPass = 3e5;  // nanoseconds

struct Descent {
  double cost;
  int iterations;
};

// Iterates with Nesterov's momentum, dropped whenever the cost rises. Gives up once the gains of
// a few more iterations like the last would not reach `target`.
Descent descend(Lloyd& lloyd, int max_iterations, double least_gain, double target = HUGE_VAL) {
  constexpr double kHorizon = 6;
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
    if (done.iterations > 1 && done.cost - kHorizon * gain > target) break;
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

// Few centres have few swaps to try, and each iteration also rewrites the dense centres. In small
// clusters, single-row moves gain far more.
void suit_to_sparse_rows(Effort& effort, const Dataset& data, int clusters, double pass) {
  const int64_t cluster_rows = data.rows() / clusters;
  const double placing = 4.0 * clusters * data.layout().width();
  const auto afforded = static_cast<int64_t>((8 + 1.5 * clusters) / (1 + placing / pass));
  effort.iterations = std::min(effort.iterations, std::max<int64_t>(afforded, 8));
  if (pass > kCostlyPass && cluster_rows < 32) effort.iterations = 0;
  if (cluster_rows >= 1000) return;
  effort.hartigan_rounds = 12;
  effort.polish_gain = 3e-5;
}

}  // namespace

// The figures were set by trial. After changing one, run bench/quality.py and bench/euclidean.py.
Effort choose_effort(const Dataset& data, const FitOptions& options) {
  const int64_t k = options.clusters;
  const int64_t n = data.rows();
  const bool thorough = options.refine == Refine::thorough;
  const int64_t sample = thorough ? std::max<int64_t>(1 << 16, 1024 * k)
                                  : std::max({int64_t{2048}, 128 * k, std::min(n / 16, 2048 * k)});
  // Medians and modes are counted afresh, so their iterations cost several times those of means.
  const bool recounts = data.layout().geometry.absolute || data.layout().geometry.words > 0;
  Effort effort{};
  // Cao's start follows exact counts, which a sample blurs.
  const bool counted =
      n <= 1 << 16 && std::count(options.starts.begin(), options.starts.end(), Init::cao) > 0;
  effort.sample_rows = n > 2 * sample && !counted ? sample : 0;
  const int64_t searched = effort.sample_rows > 0 ? sample : n;
  effort.descent_iterations = options.max_iterations;
  effort.finalists = effort.sample_rows > 0 && k <= 32 && !recounts ? 3 : 1;
  const bool hartigan = data.source.sparse() || has_hartigan_moves(data.layout());
  const double pass = static_cast<double>(searched) * data.source.row_work(options.clusters);
  if (thorough) {
    effort.iterations = static_cast<int64_t>(std::clamp(6e8 / (pass + 3000), 600.0, 30000.0));
    // Among many rows there are few optima for each centre, and far fewer trials find the best.
    if (n >= 3000 && !recounts) effort.iterations = std::min(effort.iterations, 100 + 30 * k);
    effort.patience = 1000;
    effort.least_gain = 3e-4 / static_cast<double>(k);
    effort.polish_gain = 1e-7;
    effort.hartigan_rounds = hartigan ? 100 : 0;
    effort.hartigan_in_search = hartigan && n < 100 * k;
    return effort;
  }
  // The smaller the sample beside the whole, the more trials on it can be afforded.
  const int64_t whole = data.unfolded_rows();
  const int64_t spare = (std::min<int64_t>(whole / searched, 16) - 1) * 3 / (recounts ? 12 : 2);
  effort.iterations = 30 + std::min<int64_t>(k, 100) * 3 / 5 + 20 * spare;
  // Small clusters in many dimensions settle in a few costly iterations, which a search would
  // dwarf.
  if (pass > kCostlyPass && data.layout().width() > 8)
    effort.iterations = std::min(effort.iterations, 8 + whole / k / 4);
  effort.patience = static_cast<int>(6 + spare * 3 / 2);
  effort.least_gain = 3e-3 / static_cast<double>(k);
  effort.polish_gain = 3e-6;
  effort.hartigan_rounds = hartigan && n < 300 * k ? 3 : 0;  // single rows matter in small clusters
  if (data.source.sparse()) suit_to_sparse_rows(effort, data, options.clusters, pass);
  return effort;
}

Effort brief_effort(const Dataset& data, const FitOptions& options) {
  Effort effort = choose_effort(data, options);
  if (options.refine == Refine::thorough) return effort;
  effort.iterations = 24;
  effort.patience = 3;
  effort.finalists = 1;
  return effort;
}

std::vector<Centers> search(Crew& crew, Lloyd& lloyd, const Effort& effort, Random& random) {
  if (effort.iterations == 0) return {lloyd.centers()};
  int64_t spent = 0;
  const auto longest = static_cast<int>(
      std::min<int64_t>(effort.descent_iterations, std::max<int64_t>(6, effort.iterations / 6)));
  // Single-row moves can rescue a trial that is a little behind.
  const double allowance = effort.hartigan_in_search ? 1 + 1.0 / lloyd.centers().count / 8 : 1;
  const auto settle = [&](double target) {
    const Descent descent = descend(lloyd, longest, effort.least_gain, target * allowance);
    spent += descent.iterations + 2;
    if (!effort.hartigan_in_search || descent.cost > target * allowance) return descent.cost;
    spent +=
        int64_t{3} * move_single_rows(crew, lloyd, effort.hartigan_rounds, effort.least_gain / 10);
    return lloyd.cost();
  };
  const Centers first = lloyd.centers();
  const double first_cost = lloyd.cost();
  double best = settle(HUGE_VAL);
  if (best > first_cost) {
    lloyd.jump(first);
    best = first_cost;
  }
  auto swaps = std::make_unique<Swaps>(crew, lloyd);
  const Dataset& data = lloyd.partition().data;
  Finalists finalists(data.layout(), effort.finalists, best / weighted_sum(crew, data, nullptr));
  finalists.offer(best, lloyd.centers());

  // Many swaps at first; fewer, and less predictable ones, as trials fail.
  int count = 1 + lloyd.centers().count / 24;
  for (int failures = 0; spent < effort.iterations && failures < effort.patience && best > 0;) {
    const double noise = std::min(2.0, 0.15 * failures);
    lloyd.jump(swaps->propose(count, noise, random));
    const int64_t before = spent;
    const double cost = settle(best);
    // A trial that saves a good part of a cluster's cost has mended a real fault, and is free.
    if (best - cost > kRealGain * best / lloyd.centers().count * std::sqrt(count)) spent = before;
    finalists.offer(cost, lloyd.centers());
    const bool clearly_better = cost < best * (1 - 4 * effort.least_gain);
    if (cost < best * (1 - kSameCost)) {
      best = cost;
      swaps = std::make_unique<Swaps>(crew, lloyd);
    }
    failures = clearly_better ? 0 : failures + 1;
    if (!clearly_better)
      count = count > 1 ? count / 2 : 1 + static_cast<int>(failures > 2 && random.below(3) == 0);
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

}  // namespace nearmean
