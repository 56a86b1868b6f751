#include <numeric>

#include "validity/sorted_rows.hpp"

namespace nearmean {
namespace {

constexpr int kFewestFeatures = 64;  // with fewer, a distance costs less than adding it up twice
constexpr int64_t kSpareSums = 2'250'000;
constexpr int64_t kRowsAtOnce = 96;

// Every row's summed distance to every run. Each sum has one writer, so threads change no bit.
class RunSums {
 public:
  RunSums(const Dataset& data, const SortedRows& sorted, const std::vector<int64_t>& starts)
      : data_(data),
        sorted_(sorted),
        starts_(starts),
        n_(data.rows()),
        sums_(n_ * static_cast<int64_t>(starts.size() - 1)) {}

  [[nodiscard]] double* of(int64_t run) const { return sums_.data() + run * n_; }

  // Meets the rows first..last, which are whole runs, with themselves and with all later rows.
  void add_band(Crew& crew, int worker, int64_t first, int64_t last) const {
    Workspace& workspace = crew.workspaces[worker];
    const int64_t size = last - first;
    const Band band = sorted_.band(first, size, workspace);
    const int64_t first_run = run_at(first);
    const int64_t last_run = run_at(last);
    const double* const weights = sorted_.weights.data();
    const Buffer<double> distances(kRowsAtOnce * size);
    for (int64_t row = first, run = first_run - 1; row < n_; ++row) {
      const int64_t line = (row - first) % kRowsAtOnce;
      if (line == 0) {
        crew.team.check_in(worker);
        if (!band.targets.write(workspace,
                                sorted_.read(row, std::min(kRowsAtOnce, n_ - row), workspace), 0,
                                band.rows.count, {distances.data(), false}, size)) {
          data_.source.reject();
        }
      }
      const double* const found = &distances[line * size];
      if (row == starts_[run + 1]) std::fill_n(of(++run) + first, size, 0.0);
      double* const sums = of(run) + first;
      const double weight = weights[row];
      for (int64_t i = 0; i < size; ++i) sums[i] += weight * found[i];
      for (int64_t own = first_run; own < last_run && row >= last; ++own) {
        of(own)[row] = std::transform_reduce(weights + starts_[own], weights + starts_[own + 1],
                                             found + (starts_[own] - first), 0.0);
      }
    }
  }

 private:
  [[nodiscard]] int64_t run_at(int64_t start) const {
    return std::lower_bound(starts_.begin(), starts_.end(), start) - starts_.begin();
  }

  const Dataset& data_;
  const SortedRows& sorted_;
  const std::vector<int64_t>& starts_;
  const int64_t n_;
  const Buffer<double> sums_;  // [run][sorted row]
};

}  // namespace

bool mirrored_silhouettes(Crew& crew, const Dataset& data, const SortedRows& sorted,
                          const std::vector<Neighbourhood>& labelings, double* out) {
  const int64_t n = data.rows();
  const int width = data.layout().width();
  const int64_t band = std::min<int64_t>(round_up(ceil_div(n, 12), simd::kMaxPanel), 384);
  const std::vector<int64_t> starts = sorted.runs(band);
  const auto runs = static_cast<int64_t>(starts.size()) - 1;
  if (width < kFewestFeatures || runs > std::max<int64_t>(width, kSpareSums / n)) return false;

  const RunSums run_sums(data, sorted, starts);
  const double work = 0.5 * static_cast<double>(n) * data.layout().row_work(static_cast<int>(n));
  crew.team.run(ceil_div(n, band), work, [&](int64_t task, int worker) {
    run_sums.add_band(crew, worker, task * band, std::min(n, (task + 1) * band));
  });

  constexpr int kRows = 32;
  const auto row_work = static_cast<double>(runs) * static_cast<double>(labelings.size());
  for_each_block(crew, data.source, kRows, row_work, [&](const Block& block) {
    std::vector<double> sums;  // [cluster][row of the block]
    for (size_t l = 0; l < labelings.size(); ++l) {
      const Labeling& labeling = labelings[l].labeling;
      sums.assign(static_cast<size_t>(labeling.clusters) * kRows, 0);
      for (int64_t run = 0; run < runs; ++run) {
        double* const to = &sums[int64_t{labeling.labels[sorted.order[starts[run]]]} * kRows];
        for (int i = 0; i < block.count; ++i) to[i] += run_sums.of(run)[block.first + i];
      }
      for (int i = 0; i < block.count; ++i) {
        const int64_t row = sorted.order[block.first + i];
        out[static_cast<int64_t>(l) * n + row] = labelings[l].silhouette(row, &sums[i], kRows);
      }
    }
  });
  return true;
}

}  // namespace nearmean
