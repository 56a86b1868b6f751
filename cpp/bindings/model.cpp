#include <pybind11/stl/filesystem.h>

#include "batch/few_mismatches.hpp"
#include "bindings/convert.hpp"
#include "nearmean/batch.hpp"
#include "nearmean/model_file.hpp"
#include "nearmean/stream.hpp"
#include "score/model_state.hpp"

namespace nearmean::bindings {
namespace {

// Taking the GIL back can cost milliseconds, so a call of a few microseconds keeps it.
template <typename Body>
void without_gil_if_long(const Model& model, int64_t rows, Body body) {
  std::optional<py::gil_scoped_release> released;
  const double work = model.state().row_work();
  if (static_cast<double>(rows) * work > 10e3) released.emplace();
  body();
}

py::array_t<int32_t> labels_of(const Model& model, const Table& table, double* costs, int threads) {
  py::array_t<int32_t> labels(table.rows);
  int32_t* const out = labels.mutable_data();
  without_gil_if_long(model, table.rows,
                      [&] { predict(model, table, out, costs, execution_with(threads)); });
  return labels;
}

// Nothing unless the object is exactly an array, of numbers in two dimensions.
std::optional<Table> plain_matrix(py::handle object) {
  if (Py_TYPE(object.ptr()) != py::detail::npy_api::get().PyArray_Type_) return {};
  const auto matrix = py::reinterpret_borrow<py::array>(object);
  if (matrix.ndim() != 2 || matrix.shape(1) == 0 || !dtype_of(matrix)) return {};
  return Table{matrix.shape(0), {strip_of(matrix)}, {}};
}

bool holds_integers(const Table& matrix) {
  const Dtype type = matrix.numbers[0].type;
  return type != Dtype::f16 && type != Dtype::f32 && type != Dtype::f64;
}

// The same rows, as categories. They point into the codes.
Table coded(const Table& matrix, const CodeMatrix& codes) {
  return {matrix.rows, {}, codes.columns(matrix.numbers[0])};
}

// The short way for a plain matrix. None for anything else.
py::object predict_matrix(const BoundModel& self, py::handle rows, int threads) {
  const Layout& layout = self.model.state().compact.layout;
  const std::optional<Table> table = plain_matrix(rows);
  if (!table) return py::none();
  if (layout.fields.empty() && table->numbers[0].columns == layout.geometry.dims)
    return labels_of(self.model, *table, nullptr, threads);
  if (layout.geometry.dims > 0 || !holds_integers(*table)) return py::none();
  std::optional<CodeMatrix> codes;
  without_gil_if_long(self.model, table->rows, [&] {
    codes = CodeMatrix::of(layout.space, table->numbers[0], table->rows, execution_with(threads));
  });
  if (!codes) return py::none();
  return labels_of(self.model, coded(*table, *codes), nullptr, threads);
}

std::pair<py::array, DistanceMatrix> new_matrix(int64_t rows, int64_t columns, bool single) {
  py::array matrix(single ? py::dtype::of<float>() : py::dtype::of<double>(),
                   std::vector<py::ssize_t>{rows, columns});
  return {matrix, {matrix.mutable_data(), single}};
}

py::array distances_to_centers(const BoundModel& self, const BoundTable& rows, bool single,
                               int threads) {
  const auto matrix = new_matrix(rows.table.rows, self.model.centers().count, single);
  without_gil_if_long(self.model, rows.table.rows, [&] {
    transform(self.model, rows.table, matrix.second, execution_with(threads));
  });
  return matrix.first;
}

py::array distances_between(const Space& space, const Table& rows, const Table& targets,
                            PairwiseOptions options, int threads) {
  const auto matrix = new_matrix(rows.rows, targets.rows, space.single);
  without_gil([&] {
    pairwise_distances(space, rows, targets, matrix.second, options, execution_with(threads));
  });
  return matrix.first;
}

// None unless both hold integers, and either few or small ones. Rows that are their own targets are
// given once.
py::object mismatches_between(const Table& rows, const Table& targets, int threads) {
  if (!holds_integers(rows) || !holds_integers(targets)) return py::none();
  if (mismatches_are_few(rows, targets)) {
    const auto matrix = new_matrix(rows.rows, targets.rows, false);
    without_gil(
        [&] { count_few_mismatches(rows, targets, static_cast<double*>(matrix.second.data)); });
    return matrix.first;
  }
  const Execution execution = execution_with(threads);
  const auto found = without_gil([&] {
    return CodeMatrix::with_space(targets.numbers[0], targets.rows, CategoryKind::integer,
                                  execution);
  });
  if (!found) return py::none();
  const Space& space = found->first;
  const Table known = coded(targets, found->second);
  if (&rows == &targets) return distances_between(space, known, known, {}, threads);
  const std::optional<CodeMatrix> codes =
      without_gil([&] { return CodeMatrix::of(space, rows.numbers[0], rows.rows, execution); });
  if (!codes) return py::none();
  return distances_between(space, coded(rows, *codes), known, {}, threads);
}

// The short way for two plain matrices. None for anything else.
py::object matrix_distances(py::handle x, py::handle y, std::string_view metric_name, bool squared,
                            int threads) {
  const auto metric = named<Metric>(metric_name, kMetricNames);
  const std::optional<Table> rows = plain_matrix(x);
  const std::optional<Table> targets = plain_matrix(y.is_none() ? x : y);
  if (!rows || !targets || rows->numbers[0].columns != targets->numbers[0].columns)
    return py::none();
  const Table& others = y.is_none() ? *rows : *targets;
  if (metric == Metric::hamming) return mismatches_between(*rows, others, threads);
  Space space = Space::numeric(rows->numbers[0].columns, metric);
  const auto is_single = [](const Table& table) {
    return table.numbers[0].type == Dtype::f32 || table.numbers[0].type == Dtype::f16;
  };
  space.single = is_single(*rows) && is_single(*targets);
  return distances_between(space, *rows, others, {squared, 0}, threads);
}

// The model's own, and so not to be written.
py::array center_numbers(const Model& model) {
  const std::vector<double>& numbers = model.centers().numbers;
  py::array view = array_owning(model, numbers.data(), static_cast<py::ssize_t>(numbers.size()));
  py::detail::array_proxy(view.ptr())->flags &= ~py::detail::npy_api::NPY_ARRAY_WRITEABLE_;
  return view;
}

// Centre by centre.
py::list center_categories(const BoundModel& self) {
  std::vector<const Feature*> features;
  for (const Feature& feature : self.model.space().features) {
    if (feature.categorical) features.push_back(&feature);
  }
  const std::vector<int32_t>& codes = self.model.centers().codes;
  py::list categories(codes.size());
  for (size_t i = 0; i < codes.size(); ++i)
    categories[i] = object_of(features[i % features.size()]->vocabulary.at(codes[i]));
  return categories;
}

BoundModel load_file(const std::filesystem::path& path) {
  try {
    return BoundModel(load(path));
  } catch (const std::system_error& error) {
    py::set_error(PyExc_OSError, py::make_tuple(error.code().default_error_condition().value(),
                                                error.code().message(), py::str(py::cast(path))));
    throw py::error_already_set();
  }
}

}  // namespace

void bind_model(py::module_& module) {
  py::class_<BoundModel> model(module, "Model");
  model.def(py::init<const BoundModel&>())
      .def_property_readonly("_space",
                             [](const BoundModel& self) { return self.model.state().shared_space; })
      .def_property_readonly(
          "n_clusters", [](const BoundModel& self) { return self.model.centers().count; },
          "The number of centres.")
      .def_readonly("feature_names", &BoundModel::names,
                    "The names of the fitted columns, or None.")
      .def_property_readonly("_kernel",
                             [](const BoundModel& self) -> py::object {
                               const auto& centers = self.model.kernel();
                               if (!centers) return py::none();
                               return py::make_tuple(
                                   kKernelNames.begin()[static_cast<int>(centers->kernel.kind)],
                                   centers->kernel.constant);
                             })
      .def_property_readonly("_takes_sparse",
                             [](const BoundModel& self) {
                               const Layout& layout = self.model.state().compact.layout;
                               return !self.model.kernel() && !layout.geometry.absolute &&
                                      layout.fields.empty();
                             })
      .def("_center_table",
           [](const BoundModel& self) {
             const CenterTable& centers = self.model.centers();
             return py::make_tuple(center_numbers(self.model).reshape({centers.count, -1}),
                                   array_of(centers.codes).reshape({centers.count, -1}));
           })
      .def("_center_categories", center_categories)
      .def("_predict_matrix", predict_matrix)
      .def("_predict",
           [](const BoundModel& self, const BoundTable& rows, int threads) {
             return labels_of(self.model, rows.table, nullptr, threads);
           })
      .def("_assign",
           [](const BoundModel& self, const BoundTable& rows, int threads) {
             py::array_t<double> costs(rows.table.rows);
             return py::make_tuple(labels_of(self.model, rows.table, costs.mutable_data(), threads),
                                   costs);
           })
      .def("_summarize",
           [](const BoundModel& self, const BoundTable& rows, const Weights& weights, int threads) {
             const double* weight = weights_for(weights, rows.table.rows);
             const BlockSummary found = without_gil([&] {
               return summarize_block(self.model, rows.table, weight, execution_with(threads));
             });
             return py::make_tuple(array_of(found.weights), array_of(found.means),
                                   array_of(found.scatters));
           })
      .def("_transform", distances_to_centers)
      .def(
          "to_bytes", [](const BoundModel& self) { return py::bytes(to_bytes(self.model)); },
          "The contents of the model's file.");
  bind_predict_one(model);

  module.def("model_from_centers", [](const SharedSpace& space, const BoundTable& centers) {
    return BoundModel(Model::from_centers(space, centers.table));
  });
  module.def("model_from_numbers", [](const SharedSpace& space, const Array<double>& numbers) {
    return BoundModel(Model(space, {static_cast<int>(numbers.shape(0)),
                                    {numbers.data(), numbers.data() + numbers.size()},
                                    {}}));
  });
  module.def("model_from_bytes",
             [](const py::bytes& bytes) { return BoundModel(from_bytes(bytes)); });
  module.def("load", load_file);
  module.def(
      "pairwise_distances", [](const Space& space, const BoundTable& rows,
                               const BoundTable& targets, bool squared, double gamma, int threads) {
        return distances_between(space, rows.table, targets.table, {squared, gamma}, threads);
      });
  module.def("matrix_distances", matrix_distances);
}

}  // namespace nearmean::bindings
