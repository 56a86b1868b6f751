#include "nearmean/kernel_fit.hpp"

#include <numeric>

#include "fit/job.hpp"
#include "fit/kernel_sums.hpp"
#include "score/model_state.hpp"

namespace nearmean {
namespace {

// Labels by the nearest of some seed rows, drawn by weight, and for k-means++ by cost as well.
std::vector<int32_t> seed_labels(KernelRows& rows, int clusters, Init init, Random& random) {
  const int64_t n = rows.data.rows();
  std::vector<int32_t> labels(static_cast<size_t>(n));
  std::vector<double> costs(labels.size(), HUGE_VAL);
  std::vector<double> nearness(labels.size(), -HUGE_VAL);  // tells apart costs that round alike
  std::vector<double> running(labels.size());
  for (int cluster = 0; cluster < clusters; ++cluster) {
    double total = 0;
    for (int64_t row = 0; row < n; ++row) {
      const double share = cluster > 0 && init == Init::kmeans_plusplus ? costs[row]
                           : costs[row] > 0                             ? 1
                                                                        : 0;
      running[row] = total += rows.data.weight(row) * share;
    }
    if (!(total > 0 && total < HUGE_VAL)) break;
    const double target = std::min(random.uniform() * total, std::nextafter(total, 0.0));
    const int64_t seed = std::upper_bound(running.begin(), running.end(), target) - running.begin();
    const double* column = rows.column(seed);
    for (int64_t row = 0; row < n; ++row) {
      const double cost = std::max(0.0, rows.self(row) + rows.self(seed) - 2 * column[row]);
      if (cost > costs[row] || (cost == costs[row] && column[row] <= nearness[row])) continue;
      costs[row] = cost;
      nearness[row] = column[row];
      labels[row] = cluster;
    }
  }
  return labels;
}

std::vector<Iteration> descend(KernelSums& sums, const FitOptions& options, int start,
                               int64_t rows) {
  std::vector<Iteration> history;
  int64_t budget = options.refine == Refine::none       ? 0
                   : options.refine == Refine::thorough ? 20 * rows
                                                        : 2 * rows;
  for (int64_t moved = 1; moved > 0 && static_cast<int>(history.size()) < options.max_iterations;) {
    moved = sums.step();
    if (moved == 0 && budget > 0) budget -= moved = sums.move_singly(budget);
    history.push_back({start, moved, sums.cost()});
    if (options.progress) options.progress(history.back());
  }
  // The model labels rows by these centres, even if max_iterations stopped them short.
  for (int round = 0; round < 10 * options.clusters && sums.would_empty_a_cluster(); ++round) {
    sums.step();
    history.back().cost = sums.cost();
  }
  return history;
}

// Updated sums differ from the model's own in their rounding, so near ties are scored afresh.
void score_from_sums(const KernelRows& rows, const Model& model, KernelSums::Sums sums,
                     int32_t* labels, double* costs) {
  const KernelScorer& scorer = model.state().kernel.value();
  const int k = model.centers().count;
  const int dims = rows.data.layout().geometry.dims;
  double lightest = HUGE_VAL;
  for (const double mass : model.kernel().value().masses)
    lightest = mass > 0 ? std::min(lightest, mass) : lightest;
  const auto score_if_clear = [&](int64_t row, KernelScorer::Scored& scored) {
    double* const found = &sums.values[row * k];
    const double total = rows.kernel.normalize ? 1 : std::accumulate(found, found + k, 0.0);
    scored = scorer.finish(&rows.points()[row * dims], found);
    if (!sums.updated || scored.label < 0) return !sums.updated;
    const double least = found[scored.label] * found[scored.label];
    const double limit = std::sqrt(least + 1e-9 * (least + total / lightest));
    return std::count_if(found, found + k, [=](double each) { return each <= limit; }) == 1;
  };
  const double work = dims + 10.0 * k + (sums.updated ? scorer.row_work() : 0);
  for_each_block(rows.crew, rows.data.source, rows_at_once(work), work, [&](const Block& block) {
    KernelScorer::Scored scored[simd::kSupportRows];
    bool clear = true;
    for (int i = 0; i < block.count && clear; ++i)
      clear = score_if_clear(block.first + i, scored[i]);
    if (!clear) {
      scorer.score_scaled(&rows.points()[block.first * dims], block.count,
                          &sums.values[block.first * k], scored);
    }
    for (int i = 0; i < block.count; ++i) {
      if (scored[i].label < 0) rows.data.source.reject();
      labels[block.first + i] = scored[i].label;
      costs[block.first + i] = scored[i].cost;
    }
  });
}

}  // namespace

FitResult kernel_fit(const Space& space, const Table& table, const Kernel& kernel,
                     const FitOptions& options, const std::vector<const int32_t*>& given_labels,
                     int32_t* labels, const Execution& execution) {
  if (table.rows > kMostKernelRows || table.rows * options.clusters > kMostKernelSums) {
    throw std::invalid_argument(
        "an exact kernel fit takes at most 200,000 rows, and 134,217,728 rows x clusters");
  }
  FitOptions checked = options;
  checked.starts.resize(options.starts.size() + given_labels.size());
  Job job(space, table, checked, execution, static_cast<int>(8 * table.rows));
  check_kernel(job.layout, kernel);
  KernelRows rows(job.crew, job.data, kernel);

  std::optional<Model> model;
  std::vector<Iteration> best;
  KernelSums::Sums known_sums{};
  for (size_t start = 0; start < checked.starts.size(); ++start) {
    std::vector<int32_t> first =
        start < given_labels.size()
            ? std::vector<int32_t>(given_labels[start], given_labels[start] + table.rows)
            : seed_labels(rows, options.clusters, options.starts[start - given_labels.size()],
                          job.random);
    if (std::any_of(first.begin(), first.end(),
                    [&](int32_t label) { return label < 0 || label >= options.clusters; })) {
      throw std::invalid_argument("starting labels must be from 0 to n_clusters - 1");
    }
    KernelSums sums(rows, std::move(first), options.clusters);
    std::vector<Iteration> history = descend(sums, options, static_cast<int>(start), table.rows);
    if (model && history.back().cost >= best.back().cost * (1 - 1e-12)) continue;
    best = std::move(history);
    model.emplace(space, job.layout.unpack(job.source.read_centers(sums.nearest_rows())),
                  sums.centers());
    if (start + 1 == checked.starts.size()) known_sums = std::move(sums).sums();
  }

  // The labels come from the model itself, so that they are what it will predict.
  std::vector<double> costs(static_cast<size_t>(table.rows));
  if (known_sums.values.empty())
    score_by_kernel(job.crew, job.source, model.value(), labels, costs.data(), {});
  else
    score_from_sums(rows, model.value(), std::move(known_sums), labels, costs.data());
  std::vector<char> used(static_cast<size_t>(options.clusters));
  double inertia = 0;
  for (int64_t row = 0; row < table.rows; ++row) {
    if (job.data.weight(row) > 0) used[labels[row]] = 1;
    inertia += job.data.weight(row) * costs[row];
  }
  if (std::isnan(inertia))
    inertia = best.back().cost;  // a precomputed diagonal is not in the model
  best.back().cost = inertia;
  return {model.value(), inertia, std::move(best),
          static_cast<int>(std::count(used.begin(), used.end(), 1))};
}

}  // namespace nearmean
