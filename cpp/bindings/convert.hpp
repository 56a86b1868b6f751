// Python objects as the core's types, and back.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <optional>

#include "batch/code_matrix.hpp"
#include "nearmean/execution.hpp"
#include "nearmean/model.hpp"
#include "nearmean/table.hpp"

namespace py = pybind11;

namespace nearmean::bindings {

template <typename T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;
using Weights = std::optional<Array<double>>;

// Nothing if the array's values are not native numbers or booleans.
std::optional<Dtype> dtype_of(const py::array& array);
// A matrix, or a vector as one column.
Strip strip_of(const py::array& array);

// A table, and the arrays that keep it alive.
struct BoundTable {
  using Coded = std::tuple<py::array, int64_t, Array<int32_t>>;  // raw values, base and lookup
  BoundTable(int64_t rows, std::vector<py::array> number_arrays, std::vector<Coded> code_arrays);

  BoundTable(const py::array& integers, CodeMatrix coded);
  BoundTable(const BoundTable&) = delete;  // its table may point into it

  // Compressed sparse rows. Throws if they are malformed.
  BoundTable(int64_t rows, int64_t width, py::array values, py::array columns, py::array starts,
             int threads);

  [[nodiscard]] std::vector<Coded> coded_columns() const;
  // For sparse rows that are not canonical. The copy is, unless a row repeats a column.
  [[nodiscard]] std::unique_ptr<BoundTable> sorted(int threads) const;

  std::vector<py::array> sparse;  // values, columns and starts, or none
  bool canonical = true;          // else the table holds no rows
  std::vector<py::array> numbers;
  Table table;

 private:
  Table unsorted_;
  std::vector<Coded> codes_;
  std::optional<std::pair<py::array, CodeMatrix>> matrix_;  // instead of them
};

// Python never changes a space, so models share it.
using SharedSpace = std::shared_ptr<const Space>;

struct BoundModel {
  explicit BoundModel(Model fitted, bool of_sparse_rows = false);

  Model model;
  py::object names;  // a tuple, or None
};

// Threads as asked, with Ctrl-C honoured. For use while the GIL is released.
Execution execution_with(int threads);

template <typename Body>
auto without_gil(Body body) {
  const py::gil_scoped_release released;
  return body();
}

// The value of an enum whose names are listed in order.
using Names = std::initializer_list<const char*>;
template <typename Enum>
Enum named(std::string_view name, Names names) {
  const auto* found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) throw py::value_error("unknown name " + std::string(name));
  return static_cast<Enum>(found - names.begin());
}
inline const Names kMetricNames = {"euclidean", "cosine", "manhattan", "hamming"};
inline const Names kKernelNames = {"rbf", "laplacian", "polynomial", "precomputed"};

const double* weights_for(const Weights& weights, int64_t rows);

// Text stays valid while the object lives. Nothing for a type that cannot be a category.
std::optional<CategoryView> category_of(PyObject* value);
// The same, or a TypeError that names the feature.
CategoryView require_category(PyObject* value, const Space& space, size_t feature);
py::object object_of(const Category& category);

using ColumnNames = std::optional<std::vector<std::string>>;
void name_features(Space& space, const ColumnNames& names);
py::object names_of(const Space& space);

template <typename T>
py::array_t<T> array_of(const std::vector<T>& values) {
  return py::array_t<T>(static_cast<py::ssize_t>(values.size()), values.data());
}

// Without a copy: the array keeps the values' owner.
template <typename Owner, typename T>
py::array_t<T> array_owning(Owner owner, const T* values, py::ssize_t size) {
  auto owned = std::make_unique<Owner>(std::move(owner));
  const py::capsule capsule(owned.get(), [](void* held) { delete static_cast<Owner*>(held); });
  static_cast<void>(owned.release());
  return py::array_t<T>(size, values, capsule);
}

void bind_columns(py::module_& module);
void bind_space(py::module_& module);
void bind_model(py::module_& module);
void bind_predict_one(const py::object& model_class);
void bind_fit(py::module_& module);
void bind_graph(py::module_& module);
void bind_validity(py::module_& module);

}  // namespace nearmean::bindings
