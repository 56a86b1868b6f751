#include "nearmean/isodata.hpp"

#include <numeric>
#include <set>

#include "fit/run.hpp"

namespace nearmean {
namespace {

// One round's changes to a converged clustering. Each returns the new centres, if it has any.
class Reshaper {
 public:
  Reshaper(Crew& crew, Lloyd& lloyd, const IsodataOptions& limits)
      : crew_(crew),
        lloyd_(lloyd),
        layout_(lloyd.partition().data.layout()),
        centers_(lloyd.centers()),
        limits_(limits) {}

  // At most half go at once, since their rows may lift the rest above the limit.
  [[nodiscard]] std::optional<Centers> drop_small() const {
    std::vector<int> order(static_cast<size_t>(centers_.count));
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(),
                     [&](int a, int b) { return weight(a) < weight(b); });
    std::vector<char> gone(order.size());
    for (int i = 0; i < centers_.count; ++i) {
      gone[order[i]] =
          static_cast<char>(weight(order[i]) == 0 ||
                            (i < centers_.count / 2 && weight(order[i]) < limits_.least_weight));
    }
    return without(centers_, gone);
  }

  [[nodiscard]] std::optional<Centers> merge_close() const {
    std::vector<std::tuple<double, int, int>> pairs;
    std::vector<double> costs(static_cast<size_t>(centers_.count));
    for (int a = 0; a < centers_.count; ++a) {
      crew_.team.poll();
      layout_.kernels.row_costs(layout_.geometry, centers_.as_rows(), a, centers_.view(),
                                costs.data());
      costs[a] = HUGE_VAL;
      const auto b = static_cast<int>(std::min_element(costs.begin(), costs.end()) - costs.begin());
      if (std::sqrt(costs[b]) < limits_.least_separation) pairs.emplace_back(costs[b], a, b);
    }
    std::sort(pairs.begin(), pairs.end());
    Centers next = centers_;
    std::vector<char> used(costs.size());
    std::vector<char> gone(costs.size());
    for (const auto& [cost, a, b] : pairs) {
      if (used[a] != 0 || used[b] != 0) continue;
      used[a] = used[b] = gone[b] = 1;
      const double share = weight(b) / (weight(a) + weight(b));
      for (int j = 0; j < next.dims; ++j)
        next.values_of(a)[j] += share * (next.values_of(b)[j] - next.values_of(a)[j]);
    }
    return without(next, gone);
  }

  [[nodiscard]] std::optional<Centers> split_wide() const {
    const Centers spreads = deviations();
    Centers next = centers_;
    for (int cluster = 0; cluster < centers_.count && next.count < limits_.most_clusters;
         ++cluster) {
      const double* spread = spreads.values_of(cluster);
      int widest = 0;
      for (int j = 1; j < next.dims; ++j)
        widest =
            spread[j] * layout_.factor(j) > spread[widest] * layout_.factor(widest) ? j : widest;
      if (spread[widest] * layout_.factor(widest) <= limits_.largest_spread ||
          weight(cluster) < 2 * limits_.least_weight ||
          next.count == lloyd_.partition().data.rows()) {
        continue;
      }
      next.values.insert(next.values.end(), centers_.values_of(cluster),
                         centers_.values_of(cluster + 1));
      next.values_of(cluster)[widest] -= spread[widest] / 2;
      next.values_of(next.count++)[widest] += spread[widest] / 2;
    }
    return next.count > centers_.count ? std::optional(next) : std::nullopt;
  }

 private:
  [[nodiscard]] double weight(int cluster) const { return lloyd_.means()->weight(cluster); }

  [[nodiscard]] std::optional<Centers> without(const Centers& centers,
                                               const std::vector<char>& gone) const {
    Centers kept(layout_.geometry, static_cast<int>(std::count(gone.begin(), gone.end(), 0)));
    for (int from = 0, to = 0; from < centers.count; ++from) {
      if (gone[from] == 0) kept.set(to++, centers.as_rows(), from);
    }
    return kept.count < centers.count ? std::optional(kept) : std::nullopt;
  }

  // Each cluster's standard deviation in each feature.
  [[nodiscard]] Centers deviations() const {
    constexpr int64_t kRowsAtOnce = 64;
    const Dataset& data = lloyd_.partition().data;
    const Members& members = lloyd_.partition().members();
    Centers result(layout_.geometry, centers_.count);
    crew_.team.run(
        centers_.count, 2.0 * static_cast<double>(data.rows()) * result.dims,
        [&](int64_t task, int worker) {
          const auto cluster = static_cast<int>(task);
          double* const columns =
              crew_.workspaces[worker].staging.values.reserve(kRowsAtOnce * result.dims);
          double* const sums = result.values_of(cluster);
          for (const int64_t* rows = members.of(cluster); rows < members.of(cluster + 1);
               rows += kRowsAtOnce) {
            crew_.team.check_in(worker);
            const auto count =
                static_cast<int>(std::min<int64_t>(kRowsAtOnce, members.of(cluster + 1) - rows));
            data.source.read_columns(rows, count, 0, result.dims, columns, kRowsAtOnce);
            for (int j = 0; j < result.dims; ++j) {
              for (int i = 0; i < count; ++i) {
                const double offset = columns[j * kRowsAtOnce + i] - centers_.values_of(cluster)[j];
                sums[j] += data.weight(rows[i]) * offset * offset;
              }
            }
          }
          for (int j = 0; j < result.dims; ++j) sums[j] = std::sqrt(sums[j] / weight(cluster));
        });
    return result;
  }

  Crew& crew_;
  Lloyd& lloyd_;
  const Layout& layout_;
  const Centers& centers_;
  const IsodataOptions& limits_;
};

}  // namespace

FitResult isodata(const Space& space, const Table& table, const FitOptions& options,
                  const IsodataOptions& limits, int32_t* labels, const Execution& execution) {
  Job job(space, table, options, execution);
  if (space.metric != Metric::euclidean || job.layout.geometry.words > 0) {
    throw std::invalid_argument("ISODATA needs a Euclidean space of numbers");
  }
  Run run = best_start(job, job.data, options);
  // Limits that contradict each other would cycle, so no clustering is split twice.
  std::set<std::vector<int64_t>> split_before;
  const auto is_new = [&] {
    std::vector<int64_t> sizes = run.lloyd->partition().sizes();
    std::sort(sizes.begin(), sizes.end());
    return split_before.insert(sizes).second;
  };
  // Past the last round only dropping and merging go on, and they cannot go on for ever.
  for (int splitting_rounds = 0;;) {
    const Reshaper reshaper(job.crew, *run.lloyd, limits);
    std::optional<Centers> next = reshaper.drop_small();
    // Splits come first: the halves of a group of clusters can be closer than any two of them.
    if (!next && splitting_rounds < limits.most_rounds && is_new()) next = reshaper.split_wide();
    if (next && next->count > run.lloyd->centers().count) ++splitting_rounds;
    if (!next) next = reshaper.merge_close();
    if (!next) return std::move(run).result(labels);
    run.lloyd.reset();
    run.lloyd = std::make_unique<Lloyd>(job.crew, job.data, std::move(*next));
    run.descend(options, 0);
  }
}

}  // namespace nearmean
