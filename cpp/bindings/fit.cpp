#include "nearmean/fit.hpp"

#include "bindings/convert.hpp"

namespace nearmean::bindings {
namespace {

Init init_named(const std::string& name) {
  if (name == "k-means++") return Init::kmeans_plusplus;
  if (name == "random") return Init::random;
  if (name == "cao") return Init::cao;
  throw py::value_error("unknown init");
}

py::tuple fit_table(const Space& space, const BoundTable& rows, const Weights& weights, int clusters,
                    const std::vector<std::string>& starts, const BoundTable* centers, int max_iterations,
                    double tolerance, const std::string& refine, uint64_t seed, int threads, const py::object& progress) {
  FitOptions options;
  options.clusters = clusters;
  options.starts.resize(starts.size());
  std::transform(starts.begin(), starts.end(), options.starts.begin(), init_named);
  if (centers != nullptr) options.centers = centers->table;
  options.max_iterations = max_iterations;
  options.tolerance = tolerance;
  options.refine = refine == "none" ? Refine::none : refine == "auto" ? Refine::automatic : Refine::thorough;
  options.seed = seed;
  options.weights = weights_for(weights, rows.table.rows);
  if (!progress.is_none()) {
    options.progress = [&progress](const Iteration& iteration) {
      const py::gil_scoped_acquire gil;
      progress(iteration.start, iteration.moved, iteration.cost);
    };
  }
  py::array_t<int32_t> labels(rows.table.rows);
  const FitResult result = [&, out = labels.mutable_data()] {
    const py::gil_scoped_release released;
    return fit(space, rows.table, options, out, execution_with(threads));
  }();
  std::vector<double> costs;
  std::vector<int64_t> moved;
  for (const Iteration& iteration : result.history) {
    costs.push_back(iteration.cost);
    moved.push_back(iteration.moved);
  }
  return py::make_tuple(BoundModel(result.model), labels, result.inertia, array_of(costs), array_of(moved),
                        result.occupied);
}

py::array_t<int64_t> seed_rows(const Space& space, const BoundTable& rows, const Weights& weights,
                               int clusters, uint64_t seed, int threads) {
  FitOptions options;
  options.clusters = clusters;
  options.seed = seed;
  options.weights = weights_for(weights, rows.table.rows);
  return array_of([&] {
    const py::gil_scoped_release released;
    return kmeans_plusplus(space, rows.table, options, execution_with(threads));
  }());
}

}  // namespace

void bind_fit(py::module_& module) {
  module.def("fit", fit_table);
  module.def("kmeans_plusplus", seed_rows);
}

}  // namespace nearmean::bindings
