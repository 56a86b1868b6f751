#include "nearmean/validity.hpp"

#include "bindings/convert.hpp"

namespace nearmean::bindings {
namespace {

Labeling labeling_of(const Array<int32_t>& labels, int64_t rows) {
  if (labels.size() != rows || rows == 0)
    throw py::value_error("labels needs one value for each row");
  const int32_t largest = *std::max_element(labels.data(), labels.data() + rows);
  return {labels.data(), std::min(largest, INT32_MAX - 1) + 1};
}

py::array_t<double> silhouettes_of(const Space& space, const BoundTable& rows,
                                   const std::vector<Array<int32_t>>& labels,
                                   const Weights& weights, const Weights& selves, int threads) {
  const int64_t n = rows.table.rows;
  std::vector<Labeling> labelings;
  labelings.reserve(labels.size());
  for (const Array<int32_t>& each : labels) labelings.push_back(labeling_of(each, n));
  const SilhouetteWeights both{weights_for(weights, n), weights_for(selves, n)};
  py::array_t<double> result({static_cast<int64_t>(labels.size()), n});
  without_gil([&, out = result.mutable_data()] {
    silhouettes(space, rows.table, labelings, both, out, execution_with(threads));
  });
  return result;
}

py::tuple indices_of(const Space& space, const BoundTable& rows, const Array<int32_t>& labels,
                     const Weights& weights, int threads) {
  const Labeling labeling = labeling_of(labels, rows.table.rows);
  const double* weight = weights_for(weights, rows.table.rows);
  const CenterIndices found = without_gil(
      [&] { return center_indices(space, rows.table, labeling, weight, execution_with(threads)); });
  return py::make_tuple(found.calinski_harabasz, found.davies_bouldin, found.ratio, found.cost);
}

}  // namespace

void bind_validity(py::module_& module) {
  module.def("silhouettes", silhouettes_of);
  module.def("center_indices", indices_of);
}

}  // namespace nearmean::bindings
