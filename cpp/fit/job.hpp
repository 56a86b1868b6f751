// What every run of one call shares, once its input has been checked.
#pragma once

#include <cmath>
#include <stdexcept>
#include <string>

#include "fit/dataset.hpp"
#include "nearmean/fit.hpp"

namespace nearmean {

inline void check_weights(const double* weights, int64_t rows) {
  if (weights == nullptr) return;
  double total = 0;
  for (int64_t row = 0; row < rows; ++row) {
    if (!(weights[row] >= 0 && std::isfinite(weights[row]))) {
      throw std::invalid_argument("sample_weight must be finite and not negative, but row " +
                                  std::to_string(row) + " is not");
    }
    total += weights[row];
  }
  if (!(total > 1e-300 && total < 1e300)) {
    throw std::invalid_argument("sample_weight must have a sum above zero (from 1e-300 to 1e300)");
  }
}

inline void check(const Table& table, const FitOptions& options) {
  if (options.clusters < 1 || options.clusters > 1 << 24) {
    throw std::invalid_argument("n_clusters must be from 1 to 16,777,216");
  }
  if (table.rows < options.clusters) {
    throw std::invalid_argument("n_samples=" + std::to_string(table.rows) +
                                " should be >= n_clusters=" + std::to_string(options.clusters));
  }
  if (options.max_iterations < 1 || !(options.tolerance >= 0) || options.starts.empty()) {
    throw std::invalid_argument("max_iter and n_init must be positive, and tol not negative");
  }
  if (options.centers && (options.centers->rows < 1 || options.centers->rows > options.clusters)) {
    throw std::invalid_argument("init must have from 1 to n_clusters rows");
  }
  check_weights(options.weights, table.rows);
  if (table.sparse && table.sparse->width * options.clusters > int64_t{1} << 28) {
    throw std::invalid_argument(
        "centres are dense, so n_clusters x n_features of sparse data must be at most 268,435,456");
  }
}

struct Job {
  // Each row meets `rivals` others in a pass: by default, the centres.
  Job(const SpaceRef& space, const Table& table, const FitOptions& options,
      const Execution& execution, int rivals = 0)
      : Job(std::make_shared<const Layout>(space), table, options, execution, rivals) {}
  Job(const std::shared_ptr<const Layout>& given, const Table& table, const FitOptions& options,
      const Execution& execution, int rivals)
      : Job(given, Source(*given, checked(table, options)), options, execution,
            std::max(rivals, options.clusters)) {}

  const std::shared_ptr<const Layout> kept_layout;
  const Layout& layout;
  Crew crew;
  const Source source;
  const Frame frame;
  const Dataset data;
  Random random;

 private:
  Job(std::shared_ptr<const Layout> given, const Source& rows, const FitOptions& options,
      const Execution& execution, int rivals)
      : kept_layout(std::move(given)),
        layout(*kept_layout),
        crew(execution, shared_work(rows, rivals)),
        source(cached(crew, rows)),
        frame(frame_of(source, rivals)),
        data{source, frame, options.weights},
        random(options.seed) {}

  static const Table& checked(const Table& table, const FitOptions& options) {
    check(table, options);
    return table;
  }
};

}  // namespace nearmean
