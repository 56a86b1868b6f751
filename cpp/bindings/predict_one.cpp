// Model.predict_one, as a plain CPython method: pybind11's dispatch would double its time.
#include "bindings/convert.hpp"
#include "score/row_scorer.hpp"
#include "score/strip.hpp"

namespace nearmean::bindings {
namespace {

void check_length(const Space& space, py::ssize_t length) {
  if (static_cast<size_t>(length) == space.features.size()) return;
  throw py::value_error("row has " + std::to_string(length) +
                        " features, but the model is expecting " +
                        std::to_string(space.features.size()));
}

RowFault score_sequence(const Model::State& state, py::handle row, int32_t& label) {
  const auto cells = py::reinterpret_steal<py::tuple>(PySequence_Tuple(row.ptr()));
  if (!cells) throw py::error_already_set();
  check_length(state.space, PyTuple_GET_SIZE(cells.ptr()));
  return score_cells(
      state,
      [&](size_t f) {
        PyObject* cell = PyTuple_GET_ITEM(cells.ptr(), f);
        return PyFloat_CheckExact(cell) ? real_category(PyFloat_AS_DOUBLE(cell))
                                        : require_category(cell, state.space, f);
      },
      label);
}

RowFault score_array(const Model::State& state, const py::array& row, int32_t& label) {
  if (row.ndim() != 1 && (row.ndim() != 2 || row.shape(0) != 1)) {
    throw py::value_error("row must be one row; use predict for several");
  }
  check_length(state.space, row.shape()[row.ndim() - 1]);
  const std::optional<Dtype> type = dtype_of(row);
  if (!type) return score_sequence(state, row.attr("ravel")(), label);
  const int64_t stride = row.strides()[row.ndim() - 1];
  const auto* const data = static_cast<const std::byte*>(row.data());
  return with_type(*type, [&](auto zero) {
    using T = decltype(zero);
    if constexpr (std::is_floating_point_v<T>) {
      if (stride == sizeof(T) && reinterpret_cast<uintptr_t>(data) % sizeof(T) == 0) {
        return score_numbers(state, reinterpret_cast<const T*>(data), label);
      }
    }
    return score_cells(
        state,
        [=](size_t f) {
          auto value = value_at<T>(data + static_cast<int64_t>(f) * stride);
          if constexpr (std::is_floating_point_v<decltype(value)>)
            return real_category(value);
          else if constexpr (std::is_signed_v<T>)
            return integer_category(value);
          else
            return integer_category(value, false);
        },
        label);
  });
}

// The values of a mapping, in the model's order. Keys are compared as text, as column labels are.
py::tuple values_by_name(const BoundModel& self, py::handle row) {
  if (self.names.is_none()) {
    throw py::value_error(
        "the model was fitted without column names; give the row as an array, list or tuple");
  }
  const py::ssize_t count = PyTuple_GET_SIZE(self.names.ptr());
  py::tuple values(count);
  py::object source = py::reinterpret_borrow<py::object>(row);
  bool relabelled = false;
  for (py::ssize_t f = 0; f < count; ++f) {
    PyObject* name = PyTuple_GET_ITEM(self.names.ptr(), f);
    PyObject* value =
        PyDict_CheckExact(source.ptr()) ? PyObject_GetItem(source.ptr(), name) : nullptr;
    if (value != nullptr) {
      PyTuple_SET_ITEM(values.ptr(), f, value);
      continue;
    }
    PyErr_Clear();
    if (relabelled) throw py::value_error("row has no " + self.model.space().describe(f));
    source = py::dict();
    for (const py::handle item : row.attr("items")())
      source[py::str(item[py::int_(0)])] = item[py::int_(1)];
    relabelled = true;
    --f;
  }
  return values;
}

RowFault score_object(const BoundModel& self, py::handle row, int32_t& label) {
  const Model::State& state = self.model.state();
  if (Py_TYPE(row.ptr()) == py::detail::npy_api::get().PyArray_Type_) {
    return score_array(state, py::reinterpret_borrow<py::array>(row), label);
  }
  if (PyList_Check(row.ptr()) || PyTuple_CheckExact(row.ptr()))
    return score_sequence(state, row, label);
  if (PyDict_Check(row.ptr())) return score_sequence(state, values_by_name(self, row), label);
  if (py::isinstance<py::array>(row)) {
    // A masked array's list has None in the gaps.
    return py::hasattr(row, "mask")
               ? score_sequence(state, row.attr("tolist")(), label)
               : score_array(state, py::reinterpret_borrow<py::array>(row), label);
  }
  if (!self.names.is_none() && py::hasattr(row, "_asdict")) {
    return score_sequence(state, values_by_name(self, row.attr("_asdict")()), label);
  }
  const bool is_sequence = PySequence_Check(row.ptr()) != 0 && !PyUnicode_Check(row.ptr()) &&
                           !PyBytes_Check(row.ptr()) && !py::hasattr(row, "columns");
  if (py::hasattr(row, "items") && !(self.names.is_none() && py::hasattr(row, "iloc"))) {
    return score_sequence(state, values_by_name(self, row), label);
  }
  if (is_sequence) return score_sequence(state, row, label);
  throw py::type_error(std::string("row must be an array, list, tuple or dict, got ") +
                       Py_TYPE(row.ptr())->tp_name);
}

PyObject* predict_one(PyObject* self, PyObject* row) {
  try {
    const auto holder = reinterpret_cast<py::detail::instance*>(self)->get_value_and_holder();
    if (!holder.holder_constructed()) throw py::type_error("the Model is not initialised");
    const BoundModel& bound = *holder.value_ptr<BoundModel>();
    int32_t label = 0;
    if (const RowFault fault = score_object(bound, row, label)) {
      throw py::value_error(describe(bound.model.space(), fault).text);
    }
    return PyLong_FromLong(label);
  } catch (...) {
    py::detail::try_translate_exceptions();
    return nullptr;
  }
}

}  // namespace

void bind_predict_one(const py::object& model_class) {
  static PyMethodDef definition{
      "predict_one", predict_one, METH_O,
      "predict_one($self, row, /)\n--\n\n"
      "The label of one row: an array, list, tuple, or dict by column name."};
  model_class.attr("predict_one") = py::reinterpret_steal<py::object>(
      PyDescr_NewMethod(reinterpret_cast<PyTypeObject*>(model_class.ptr()), &definition));
}

}  // namespace nearmean::bindings
