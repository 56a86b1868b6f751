#include "fit/effort.hpp"

#include <cmath>

#include "fit/hartigan.hpp"

namespace nearmean {
namespace {

constexpr double kCostlyPass = 3e5;  // nanoseconds
constexpr int64_t kLeastSample = 2048;

// Normalised text and one-hot rows are not, and so have no outliers to find.
bool are_of_uneven_length(const Source& source) {
  constexpr int kRows = 32;
  Staging staging;
  double shortest = HUGE_VAL;
  double longest = 0;
  for (int64_t row = 0; row < source.rows(); row += ceil_div(source.rows(), kRows)) {
    const double length =
        Entries(source.read(row, every_row(), 1, staging), 0).norm(source.layout());
    if (length > 0) shortest = std::min(shortest, length);
    longest = std::max(longest, length);
  }
  return longest > 4 * shortest;
}

// Few centres have few swaps to try, and each iteration also rewrites the dense centres. In small
// clusters, single-row moves gain far more.
void suit_to_sparse_rows(Effort& effort, const Source& source, int k, double pass) {
  const double placing = 4.0 * k * source.layout().width();
  const auto afforded = static_cast<int64_t>(((are_of_uneven_length(source) ? 30 : 8) + 1.5 * k) /
                                             (1 + placing / pass));
  effort.by_sums = has_bulky_centers(source, k);
  effort.iterations =
      std::min(effort.iterations, std::max<int64_t>(effort.by_sums ? 9 + k / 6 : afforded, 8));
  if (source.rows() >= int64_t{1000} * k) return;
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
                                  : std::max({kLeastSample, 128 * k, std::min(n / 16, 2048 * k)});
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
    // A few means of short rows have few optima.
    const bool few_optima = k < 7 && !recounts && data.layout().width() <= 16;
    effort.patience = few_optima ? static_cast<int>(16 + 3 * k * k * k) : 1000;
    effort.least_gain = 3e-4 / static_cast<double>(k);
    effort.polish_gain = 1e-7;
    effort.hartigan_rounds = hartigan ? 100 : 0;
    effort.hartigan_in_search = hartigan && n < 100 * k;
    return effort;
  }
  // The smaller the sample beside the whole, the more trials on it can be afforded.
  const int64_t whole = data.unfolded_rows();
  const int64_t shrinkage = std::clamp<int64_t>(whole / std::max(searched, kLeastSample), 1, 16);
  const int64_t spare = (shrinkage - 1) * 3 / (recounts ? 12 : 2);
  effort.iterations = 30 + std::min<int64_t>(k, 100) * 3 / 5 + 20 * spare;
  // Small clusters in many dimensions settle in a few costly iterations, which a search would
  // dwarf.
  if (pass > kCostlyPass && data.layout().width() > 8)
    effort.iterations = std::min(effort.iterations, 8 + whole / k / 4);
  // Few centres have few swaps to try.
  effort.patience = static_cast<int>(std::min(6 + spare * 3 / 2, 12 + 3 * k));
  effort.least_gain = 3e-3 / static_cast<double>(k);
  effort.polish_gain = 3e-6;
  effort.hartigan_rounds = hartigan && n < 300 * k ? 3 : 0;  // single rows matter in small clusters
  if (data.source.sparse()) suit_to_sparse_rows(effort, data.source, options.clusters, pass);
  return effort;
}

Effort brief_effort(const Dataset& data, const FitOptions& options) {
  Effort effort = choose_effort(data, options);
  if (options.refine == Refine::thorough) return effort;
  effort.iterations = data.source.sparse() ? 24 : std::min<int64_t>(effort.iterations, 24);
  effort.patience = 3;
  effort.finalists = 1;
  effort.by_sums = false;  // it would suit the centres too closely to a sample
  return effort;
}

Effort brief_moves(const Dataset& data, const FitOptions& options) {
  Effort effort = choose_effort(data, options);
  effort.descent_iterations = 2;
  effort.iterations = options.refine == Refine::none || options.clusters == 1 ? 0 : 4;
  return effort;
}

}  // namespace nearmean
