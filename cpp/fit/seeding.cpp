#include "fit/seeding.hpp"

#include <cmath>
#include <queue>
#include <unordered_set>

#include "fit/coverage.hpp"
#include "fit/modes.hpp"
#include "score/screen.hpp"

namespace nearmean {
namespace {

using RowList = std::vector<int64_t>;

constexpr int kMostSeedsAtOnce = 8;
constexpr int64_t kRoughRows = 128;

// Candidates for each seed, in whole tiles. Scikit-learn tries 2 + ln k.
constexpr int kQuickTrials = 4;
int trials_for(int count) { return count < 6 ? 4 : count < 16 ? 6 : 12; }

struct Greed {
  int trials = kQuickTrials;
  int least_at_once = 1;  // seeds from one pass, once there are as many
};

int size_of(const RowList& rows) { return static_cast<int>(rows.size()); }

// Weighted draws without replacement: the rows with the smallest exponential keys.
RowList draw_rows(const Dataset& data, int count, Random& random) {
  if (data.weights == nullptr && count == 1) return {random.below(data.rows())};
  const Random keys = random.fork();
  std::priority_queue<std::pair<double, int64_t>> smallest;
  for (int64_t row = 0; row < data.rows(); ++row) {
    const double weight = data.weight(row);
    const double uniform = keys.uniform_at(row);
    const bool full = static_cast<int>(smallest.size()) == count;
    if (weight == 0 || (full && uniform > smallest.top().first * weight))
      continue;  // -log(1-u) >= u
    smallest.emplace(-std::log1p(-uniform) / weight, row);
    if (full) smallest.pop();
  }
  RowList rows;
  for (; !smallest.empty(); smallest.pop()) rows.push_back(smallest.top().second);
  return rows;
}

// Greedy k-means++ (Arthur and Vassilvitskii 2007). Once there are many seeds they seldom compete
// for rows, so one pass over the data serves the trials of several.
RowList add_greedily(Crew& crew, const Dataset& data, const Centers& seeds, int wanted, Greed greed,
                     Random& random) {
  RowList added;
  Coverage coverage(crew, data, seeds);
  const auto [trials, least_batch] = greed;
  for (int have = seeds.count; have < wanted && coverage.total() > 0;) {
    const int most = trials == 1 ? kQuickTrials * kMostSeedsAtOnce : kMostSeedsAtOnce;
    const int batch =
        std::min({std::max(have / 8, std::min(have, least_batch)), most, wanted - have});
    // The first few seeds matter least, and their trials cost the most: each wins many rows.
    RowList candidates(static_cast<size_t>((have < 8 ? std::min(trials, 6) : trials) * batch));
    for (int64_t& candidate : candidates) candidate = coverage.draw(random);
    const RowList best = coverage.add_best(candidates, batch);
    if (best.empty()) break;
    added.insert(added.end(), best.begin(), best.end());
    have += size_of(best);
  }
  return added;
}

RowList greedy_seeds(Crew& crew, const Dataset& data, int count, Greed greed, Random& random) {
  RowList seeds = draw_rows(data, 1, random);
  const RowList added =
      add_greedily(crew, data, data.source.read_centers(seeds), count, greed, random);
  seeds.insert(seeds.end(), added.begin(), added.end());
  return seeds;
}

Buffer<double> squared_lengths(Crew& crew, const Source& sparse) {
  Buffer<double> lengths(sparse.rows());
  for_each_block(crew, sparse, sparse.scoring_rows(1), sparse.row_work(0) / 2,
                 [&](const Block& block) {
                   const simd::Rows rows = block.read();
                   for (int row = 0; row < block.count; ++row)
                     lengths[block.first + row] = Entries(rows, row).norm(sparse.layout());
                 });
  return lengths;
}

RowList in_original(const Sample& sample, RowList rows) {
  for (int64_t& row : rows) row = sample.original_row(row);
  return rows;
}

// Every trial costs a distance for each row, so large inputs are seeded from a sample.
RowList kmeans_plusplus_seeds(Crew& crew, const Dataset& data, int count, Care care,
                              Random& random) {
  // If most rows will be landmarks, it hardly matters which.
  const bool any_will_do = care == Care::landmarks && data.rows() <= int64_t{2} * count;
  const Greed greed{care == Care::full ? trials_for(count)
                    : any_will_do      ? 1
                                       : kQuickTrials,
                    care == Care::hasty && count >= 6 ? 4 : 1};
  const int64_t least = care == Care::full ? std::max<int64_t>(2048, int64_t{24} * count)
                                           : std::max<int64_t>(512, int64_t{16} * count);
  const int64_t size =
      std::clamp<int64_t>(data.rows() / 16, least, std::max<int64_t>(8192, int64_t{128} * count));
  if (data.rows() <= 2 * size) return greedy_seeds(crew, data, count, greed, random);

  std::unique_ptr<Sample> sample = draw_sample(crew, data, size, care, random);
  RowList seeds = in_original(*sample, greedy_seeds(crew, sample->data(), count, greed, random));
  while (size_of(seeds) < count) {  // the sample had too few distinct rows
    const Centers known = data.source.read_centers(seeds);
    sample = std::make_unique<Sample>(crew, data, Coverage(crew, data, known).costs(), size,
                                      random.fork());
    const RowList added =
        in_original(*sample, add_greedily(crew, sample->data(), known, count, greed, random));
    if (added.empty()) break;
    seeds.insert(seeds.end(), added.begin(), added.end());
  }
  return seeds;
}

// Cao, Liang and Bai (2009): the row with the most common categories, then each time the row with
// the largest product of that density and the distance to its nearest seed.
RowList cao_seeds(Crew& crew, const Dataset& data, int count) {
  const Buffer<double> density = category_density(crew, data);
  const auto best_row = [&](const double* costs) {
    int64_t best = 0;
    double highest = -1;
    for (int64_t row = 0; row < data.rows(); ++row) {
      const double score = costs == nullptr ? density[row] : density[row] * costs[row];
      if (score > highest && data.weight(row) > 0) {
        highest = score;
        best = row;
      }
    }
    return best;
  };
  RowList seeds{best_row(nullptr)};
  Coverage coverage(crew, data, data.source.read_centers(seeds));
  while (size_of(seeds) < count) {
    const RowList added = coverage.add_best({best_row(coverage.costs())}, 1);
    if (added.empty()) break;
    seeds.push_back(added[0]);
  }
  return seeds;
}

// Adds unused rows, those of positive weight first.
void fill_up(const Dataset& data, int count, RowList& seeds) {
  if (size_of(seeds) >= count) return;
  std::unordered_set<int64_t> used(seeds.begin(), seeds.end());
  for (const bool any_weight : {false, true}) {
    for (int64_t row = 0; row < data.rows() && size_of(seeds) < count; ++row) {
      if ((any_weight || data.weight(row) > 0) && used.insert(row).second) seeds.push_back(row);
    }
  }
  seeds.resize(static_cast<size_t>(count));  // a sample can have fewer rows than that
}

}  // namespace

RowList choose_seeds(Crew& crew, const Dataset& data, Init init, int count, Care care,
                     Random& random) {
  RowList seeds = init == Init::random ? draw_rows(data, count, random)
                  : init == Init::cao  ? cao_seeds(crew, data, count)
                                       : kmeans_plusplus_seeds(crew, data, count, care, random);
  fill_up(data, count, seeds);
  return seeds;
}

std::unique_ptr<Sample> draw_sample(Crew& crew, const Dataset& data, int64_t size, Care care,
                                    Random& random) {
  // A wide sparse row shares little with any seed, so its cost is much like its length.
  if (care != Care::full && has_bulky_centers(data.source, Sample::kRegions))
    return std::make_unique<Sample>(crew, data, squared_lengths(crew, data.source).data(), size,
                                    random.fork());
  const Sample uniform = data.weights == nullptr
                             ? Sample(crew, data, kRoughRows, random)
                             : Sample(crew, data, nullptr, kRoughRows, random.fork());
  const Centers rough = data.source.read_centers(
      in_original(uniform, greedy_seeds(crew, uniform.data(), Sample::kRegions, {}, random)));
  const Buffer<int32_t> regions(data.rows());
  const Buffer<double> costs(data.rows());
  label_rows(crew, data.source, Screen(data.source, data.frame, rough).view(), regions.data(),
             costs.data());
  return std::make_unique<Sample>(crew, data, costs.data(), size, random.fork(), regions.data());
}

Centers complete_seeds(Crew& crew, const Dataset& data, Centers given, int count, Random& random) {
  if (given.count == count) return given;
  RowList rows = add_greedily(crew, data, given, count, {}, random);
  fill_up(data, count - given.count, rows);
  const Centers added = data.source.read_centers(rows);
  given.values.insert(given.values.end(), added.values.begin(), added.values.end());
  given.words.insert(given.words.end(), added.words.begin(), added.words.end());
  given.count = count;
  return given;
}

}  // namespace nearmean
