#include "nearmean/fit.hpp"

#include "bindings/convert.hpp"
#include "nearmean/isodata.hpp"
#include "nearmean/kernel_fit.hpp"
#include "nearmean/stream.hpp"

namespace nearmean::bindings {
namespace {

// A space, its rows and the options of a fit, with the Python objects that they point into.
struct Problem {
  Problem(SharedSpace given_space, py::object rows_object, Weights row_weights, int clusters,
          const std::vector<std::string>& starts, const py::object& centers_object,
          int max_iterations, double tolerance, const std::string& refine, uint64_t seed,
          int threads, const py::object& report)
      : space(std::move(given_space)),
        table(rows_object.cast<const BoundTable&>().table),
        execution(execution_with(threads)),
        weights(std::move(row_weights)),
        kept{std::move(rows_object), centers_object, report} {
    options.clusters = clusters;
    options.starts.clear();
    for (const std::string& name : starts)
      options.starts.push_back(named<Init>(name, {"k-means++", "random", "cao"}));
    if (!centers_object.is_none()) options.centers = centers_object.cast<const BoundTable&>().table;
    options.refine = named<Refine>(refine, {"none", "auto", "thorough"});
    options.max_iterations = max_iterations;
    options.tolerance = tolerance;
    options.seed = seed;
    options.weights = weights_for(weights, table.rows);
    if (report.is_none()) return;
    options.progress = [callback = py::handle(report)](const Iteration& iteration) {
      const py::gil_scoped_acquire gil;
      callback(iteration.start, iteration.moved, iteration.cost);
    };
  }

  // Runs fit(labels), and returns the model, labels, inertia, history and occupied clusters.
  template <typename Fit>
  py::tuple solve(Fit fit) const {
    py::array_t<int32_t> labels(table.rows);
    const FitResult result = without_gil([&, out = labels.mutable_data()] { return fit(out); });
    std::vector<double> costs;
    std::vector<int64_t> moved;
    for (const Iteration& iteration : result.history) {
      costs.push_back(iteration.cost);
      moved.push_back(iteration.moved);
    }
    return py::make_tuple(BoundModel(result.model, table.sparse.has_value()), labels,
                          result.inertia, array_of(costs), array_of(moved), result.occupied);
  }

  const SharedSpace space;
  const Table& table;
  const Execution execution;
  const Weights weights;
  const std::vector<py::object> kept;
  FitOptions options;
};

py::tuple solve_lloyd(const Problem& self) {
  return self.solve([&](int32_t* labels) {
    return fit(self.space, self.table, self.options, labels, self.execution);
  });
}

py::tuple solve_isodata(const Problem& self, double least_weight, double largest_spread,
                        double least_separation, int most_clusters) {
  const IsodataOptions limits{least_weight, largest_spread, least_separation, most_clusters};
  return self.solve([&](int32_t* labels) {
    return isodata(*self.space, self.table, self.options, limits, labels, self.execution);
  });
}

py::tuple solve_kernel(const Problem& self, const std::string& kind, double gamma, double constant,
                       int degree, bool normalize, const std::vector<Array<int32_t>>& starts) {
  const Kernel kernel{named<KernelKind>(kind, kKernelNames), normalize, degree, gamma, constant};
  std::vector<const int32_t*> given;
  for (const Array<int32_t>& labels : starts) {
    if (labels.size() != self.table.rows)
      throw py::value_error("starting labels need one value for each row");
    given.push_back(labels.data());
  }
  return self.solve([&](int32_t* labels) {
    return kernel_fit(*self.space, self.table, kernel, self.options, given, labels, self.execution);
  });
}

using State =
    std::tuple<Array<double>, std::optional<Array<int32_t>>, Array<double>, double, uint64_t>;

// It borrows the means.
StreamState state_in(const State& given) {
  const auto& [means, features, weights, cheapest_merge, steps] = given;
  StreamState state{{std::shared_ptr<void>(), means.data()},           means.size(),   {},
                    {weights.data(), weights.data() + weights.size()}, cheapest_merge, steps};
  if (features) state.features.emplace(features->data(), features->data() + features->size());
  return state;
}

// For a state that owns its means.
py::tuple tuple_of(const StreamState& state) {
  return py::make_tuple(array_owning(state.means, state.means.get(), state.size),
                        state.features ? py::object(array_of(*state.features)) : py::none(),
                        array_of(state.weights), state.cheapest_merge, state.steps);
}

py::tuple solve_batch(const Problem& self, const StreamSpace& space,
                      const std::optional<State>& given) {
  StreamState state = given ? state_in(*given) : StreamState{};
  py::array_t<int32_t> labels(self.table.rows);
  const double inertia = without_gil([&, out = labels.mutable_data()] {
    return stream_batch(space, self.table, self.options, state, out, self.execution);
  });
  return py::make_tuple(labels, inertia, tuple_of(state));
}

py::tuple solve_minibatch(const Problem& self, int64_t rows, int patience) {
  StreamState state;
  const py::tuple solution = self.solve([&](int32_t* labels) {
    return minibatch_fit(self.space, self.table, self.options, {rows, patience}, state, labels,
                         self.execution);
  });
  return py::make_tuple(solution, tuple_of(state));
}

BoundModel model_of_stream(const StreamSpace& space, const State& given) {
  const StreamState state = state_in(given);
  return BoundModel(without_gil([&] { return stream_model(space, state); }),
                    state.features.has_value());
}

py::array_t<int64_t> seed_rows(const Problem& self) {
  return array_of(without_gil(
      [&] { return kmeans_plusplus(*self.space, self.table, self.options, self.execution); }));
}

}  // namespace

void bind_fit(py::module_& module) {
  py::class_<Problem>(module, "Problem")
      .def(py::init<SharedSpace, py::object, Weights, int, const std::vector<std::string>&,
                    py::object, int, double, const std::string&, uint64_t, int, py::object>())
      .def("quicken_seeds", [](Problem& self) { self.options.quick_seeds = true; })
      .def("lloyd", solve_lloyd)
      .def("isodata", solve_isodata)
      .def("kernel", solve_kernel)
      .def("batch", solve_batch)
      .def("minibatch", solve_minibatch)
      .def("seeds", seed_rows);
  py::class_<StreamSpace>(module, "StreamSpace")
      .def(py::init<SharedSpace>())
      .def("model", model_of_stream);
}

}  // namespace nearmean::bindings
