// Fits two clusters from C++, and saves a model that Python and C can load.
#include <fstream>
#include <iostream>
#include <nearmean/fit.hpp>
#include <nearmean/model_file.hpp>
#include <vector>

int main() {
  const std::vector<double> rows = {0, 1, 2, 10, 11, 12};
  std::vector<int32_t> labels(rows.size());
  nearmean::FitOptions options;
  options.clusters = 2;
  const nearmean::FitResult result =
      nearmean::fit(nearmean::Space::numeric(1), nearmean::Table::row_major(rows.data(), 6, 1),
                    options, labels.data());
  std::cout << "inertia " << result.inertia << "\n";
  std::ofstream("triples.nearmean", std::ios::binary) << nearmean::to_bytes(result.model);
}
