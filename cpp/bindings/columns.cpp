#include "batch/columns.hpp"

#include <map>

#include "batch/levels.hpp"
#include "bindings/convert.hpp"
#include "score/strip.hpp"

namespace nearmean::bindings {
namespace {

py::array_t<double> summarize(const BoundTable& table, const Weights& weights, int threads) {
  const double* weight = weights_for(weights, table.table.rows);
  const auto summaries =
      without_gil([&] { return summarize_columns(table.table, weight, execution_with(threads)); });
  return py::array_t<double>({summaries.size(), sizeof(ColumnSummary) / sizeof(double)},
                             reinterpret_cast<const double*>(summaries.data()));
}

CategoryKind shown_as(char numpy_kind) {
  return numpy_kind == 'b'   ? CategoryKind::boolean
         : numpy_kind == 'f' ? CategoryKind::real
                             : CategoryKind::integer;
}

// For each column, its values plus 1 and the same as objects of NumPy's `kind`. None for a column
// with a value that is not small.
py::list small_values(const py::array& integers, char kind, int threads) {
  const Strip strip = strip_of(integers);
  const int64_t rows = integers.shape(0);
  const auto found =
      without_gil([&] { return find_small_values(strip, rows, execution_with(threads)); });
  std::map<SmallValues, py::object> known;  // many columns hold the same values
  py::list columns;
  for (const SmallValues& seen : found) {
    const auto [entry, fresh] = known.try_emplace(seen, py::none());
    if (fresh && seen.back() == 0) {
      std::vector<int64_t> slots;
      py::list levels;
      for (const int value : listed(seen)) {
        slots.push_back(value + 1);
        levels.append(object_of({shown_as(kind), 1.0 * value, 0, {}}));
      }
      entry->second = py::make_tuple(array_of(slots), levels);
    }
    columns.append(entry->second);
  }
  return columns;
}

py::object code_space(const py::array& integers, char kind, const ColumnNames& names, int threads) {
  const Strip strip = strip_of(integers);
  const int64_t rows = integers.shape(0);
  auto found = without_gil(
      [&] { return CodeMatrix::with_space(strip, rows, shown_as(kind), execution_with(threads)); });
  if (!found) return py::none();
  name_features(found->first, names);
  return py::make_tuple(std::move(found->first),
                        std::make_unique<BoundTable>(integers, std::move(found->second)));
}

std::unique_ptr<BoundTable> code_table(const Space& space, const py::array& integers, int threads) {
  const Strip strip = strip_of(integers);
  const int64_t rows = integers.shape(0);
  std::optional<CodeMatrix> coded =
      without_gil([&] { return CodeMatrix::of(space, strip, rows, execution_with(threads)); });
  return coded ? std::make_unique<BoundTable>(integers, std::move(*coded)) : nullptr;
}

std::vector<int64_t> number_objects(const Strip& column, int64_t rows, int32_t* codes) {
  std::vector<int64_t> firsts;
  const py::dict seen;
  for (int64_t row = 0; row < rows; ++row) {
    if (row % 65536 == 0 && PyErr_CheckSignals() != 0) throw py::error_already_set();
    auto* value = value_at<PyObject*>(address_of(column, row, 0));
    if (value == nullptr || (PyFloat_Check(value) && std::isnan(PyFloat_AS_DOUBLE(value))))
      value = Py_None;
    if (PyObject* known = PyDict_GetItemWithError(seen.ptr(), value)) {
      codes[row] = static_cast<int32_t>(PyLong_AsLong(known));
      continue;
    }
    codes[row] = static_cast<int32_t>(firsts.size());
    firsts.push_back(row);
    // An unhashable value is refused later, where its column is known.
    if (PyErr_Occurred() != nullptr)
      PyErr_Clear();
    else
      seen[py::handle(value)] = codes[row];
  }
  return firsts;
}

py::tuple factorize(const py::array& values) {
  if (values.ndim() != 1) throw py::value_error("expected a vector");
  const int64_t rows = values.shape(0);
  const Strip column{values.data(), Dtype::u8, values.strides(0), 0, 1};
  const auto item_size = static_cast<size_t>(values.itemsize());
  py::array_t<int32_t> codes(rows);
  int32_t* const out = codes.mutable_data();
  std::vector<int64_t> firsts;
  if (values.dtype().kind() == 'O') {
    firsts = number_objects(column, rows, out);
  } else {
    const py::gil_scoped_release released;
    firsts = number_distinct(column, rows, item_size, out, execution_with(1));
  }
  return py::make_tuple(codes, array_of(firsts));
}

}  // namespace

void bind_columns(py::module_& module) {
  py::class_<BoundTable>(module, "Table")
      .def(py::init<int64_t, std::vector<py::array>, std::vector<BoundTable::Coded>>())
      .def_property_readonly("n_rows", [](const BoundTable& self) { return self.table.rows; })
      .def(py::init<int64_t, int64_t, py::array, py::array, py::array, int>())
      .def_readonly("sparse", &BoundTable::sparse)
      .def_readonly("canonical", &BoundTable::canonical)
      .def("sorted", &BoundTable::sorted)
      .def_property_readonly(
          "width",
          [](const BoundTable& self) { return self.table.sparse ? self.table.sparse->width : 0; })
      .def_readonly("numbers", &BoundTable::numbers)
      .def_property_readonly("codes", &BoundTable::coded_columns);
  module.def("code_space", code_space);
  module.def("code_table", code_table);
  module.def("summarize", summarize);
  module.def("small_values", small_values);
  module.def("factorize", factorize);
}

}  // namespace nearmean::bindings
