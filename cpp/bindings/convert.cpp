#include "bindings/convert.hpp"

#include <cmath>

#include "batch/sparse_order.hpp"
#include "score/model_state.hpp"
#include "score/vocabulary.hpp"

namespace nearmean::bindings {
namespace {

std::optional<CategoryView> integer_of(PyObject* value) {
  int overflow = 0;
  const long long small = PyLong_AsLongLongAndOverflow(value, &overflow);
  if (overflow == 0) return integer_category(small);
  const unsigned long long large = PyLong_AsUnsignedLongLong(value);
  if (PyErr_Occurred() == nullptr) return integer_category(large, false);
  PyErr_Clear();
  return std::nullopt;
}

}  // namespace

std::optional<Dtype> dtype_of(const py::array& array) {
  const auto* descriptor =
      py::detail::array_descriptor_proxy(py::detail::array_proxy(array.ptr())->descr);
  if (descriptor->byteorder == '>') return std::nullopt;
  switch (descriptor->type) {  // clang-format off
    case 'e': return Dtype::f16;
    case 'f': return Dtype::f32;
    case 'd': return Dtype::f64;
    case 'b': return Dtype::i8;
    case 'B': return Dtype::u8;
    case '?': return Dtype::boolean;
    case 'h': return Dtype::i16;
    case 'H': return Dtype::u16;
    case 'i': return Dtype::i32;
    case 'I': return Dtype::u32;
    case 'l': return sizeof(long) == 8 ? Dtype::i64 : Dtype::i32;
    case 'L': return sizeof(long) == 8 ? Dtype::u64 : Dtype::u32;
    case 'q': return Dtype::i64;
    case 'Q': return Dtype::u64;
    default: return std::nullopt;
  }  // clang-format on
}

Strip strip_of(const py::array& array) {
  const std::optional<Dtype> type = dtype_of(array);
  if (!type || array.ndim() < 1 || array.ndim() > 2 ||
      (array.ndim() == 2 && array.shape(1) > 1 << 24)) {
    throw py::value_error(
        "expected a vector or matrix of numbers, with at most 16,777,216 columns");
  }
  if (array.ndim() == 1) return {array.data(), *type, array.strides(0), 0, 1};
  return {array.data(), *type, array.strides(0), array.strides(1),
          static_cast<int>(array.shape(1))};
}

BoundTable::BoundTable(int64_t rows, std::vector<py::array> number_arrays,
                       std::vector<Coded> code_arrays)
    : numbers(std::move(number_arrays)), codes_(std::move(code_arrays)) {
  table.rows = rows;
  const auto checked = [rows](const py::array& array) {
    const Strip strip = strip_of(array);
    if (array.shape(0) != rows || strip.columns == 0)
      throw py::value_error("columns differ in length");
    return strip;
  };
  for (const py::array& array : numbers) table.numbers.push_back(checked(array));
  for (const auto& [raw, base, lookup] : codes_) {
    table.codes.push_back({checked(raw), base, lookup.data(), lookup.size()});
  }
}

BoundTable::BoundTable(const py::array& integers, CodeMatrix coded)
    : matrix_(std::in_place, integers, std::move(coded)) {
  table = {integers.shape(0), {}, matrix_.value().second.columns(strip_of(integers))};
}

std::vector<BoundTable::Coded> BoundTable::coded_columns() const {
  if (!matrix_) return codes_;
  std::vector<Coded> columns;
  columns.reserve(table.codes.size());
  for (const CodeColumn& column : table.codes) {
    const py::array raw(matrix_->first.dtype(), {table.rows}, {column.raw.row_stride},
                        column.raw.data, matrix_->first);
    columns.emplace_back(raw, column.base, Array<int32_t>(column.lookup_size, column.lookup));
  }
  return columns;
}

BoundTable::BoundTable(int64_t rows, int64_t width, py::array values, py::array columns,
                       py::array starts, int threads)
    : sparse{std::move(values), std::move(columns), std::move(starts)} {
  for (size_t i = 0; i < sparse.size(); ++i) {
    const std::optional<Dtype> type = dtype_of(sparse[i]);
    if (sparse[i].ndim() != 1 || (sparse[i].flags() & py::array::c_style) == 0 || !type ||
        (i > 0 && type != Dtype::i32 && type != Dtype::i64)) {
      throw py::value_error(
          "the sparse matrix is malformed: it needs vectors of numbers, with 32- or 64-bit "
          "indices");
    }
  }
  if (rows < 0 || sparse[2].size() != rows + 1 || sparse[0].size() != sparse[1].size()) {
    throw py::value_error(
        "the sparse matrix is malformed: its data, indices and indptr do not fit its shape");
  }
  const SparseRows view{
      sparse[0].data(), strip_of(sparse[0]).type,  sparse[1].data(), sparse[1].itemsize() == 8,
      sparse[2].data(), sparse[2].itemsize() == 8, sparse[0].size(), width};
  canonical = without_gil([&] { return is_canonical(view, rows, execution_with(threads)); });
  (canonical ? table : unsorted_) = {rows, {}, {}, view};
}

std::unique_ptr<BoundTable> BoundTable::sorted(int threads) const {
  const SparseRows& view = unsorted_.sparse.value();
  py::array values(sparse[0].dtype(), view.entries);
  py::array_t<int32_t> columns(view.entries);
  without_gil([&, to_values = values.mutable_data(), to_columns = columns.mutable_data()] {
    sort_entries(view, unsorted_.rows, to_values, to_columns, execution_with(threads));
  });
  return std::make_unique<BoundTable>(unsorted_.rows, view.width, values, columns, sparse[2],
                                      threads);
}

BoundModel::BoundModel(Model fitted, bool of_sparse_rows)
    : model(std::move(fitted)), names(names_of(model.space())) {
  if (!of_sparse_rows) without_gil([&] { model.state().prepare_for_dense_rows(); });
}

Execution execution_with(int threads) {
  return {threads, [] {
            const py::gil_scoped_acquire gil;
            if (PyErr_CheckSignals() != 0) throw py::error_already_set();
          }};
}

const double* weights_for(const Weights& weights, int64_t rows) {
  if (weights && weights->size() != rows)
    throw py::value_error("sample_weight needs one value for each row");
  return weights ? weights->data() : nullptr;
}

std::optional<CategoryView> category_of(PyObject* value) {
  if (PyFloat_CheckExact(value)) return real_category(PyFloat_AS_DOUBLE(value));
  if (PyUnicode_Check(value)) return text_category(py::handle(value).cast<std::string_view>());
  if (PyLong_Check(value) && !PyBool_Check(value)) return integer_of(value);

  const std::string_view type = Py_TYPE(value)->tp_name;
  const auto ends_with = [&](std::string_view end) {
    return type.size() >= end.size() && type.substr(type.size() - end.size()) == end;
  };
  if (value == Py_None || ends_with("NAType") || ends_with("NaTType")) return CategoryView{};
  if (PyBool_Check(value) || type == "numpy.bool" || type == "numpy.bool_") {
    return CategoryView{CategoryKind::boolean, static_cast<double>(PyObject_IsTrue(value)), 0, {}};
  }
  if (PyBytes_Check(value)) {
    const auto text = py::handle(value).cast<std::string_view>();
    return py::str(text.data(), text.size()) ? std::optional(text_category(text)) : std::nullopt;
  }
  if (type.rfind("numpy.int", 0) == 0 || type.rfind("numpy.uint", 0) == 0 ||
      ends_with("longlong")) {
    return integer_of(py::int_(py::reinterpret_borrow<py::object>(value)).ptr());
  }
  if (PyFloat_Check(value) || type.rfind("numpy.float", 0) == 0 || ends_with(".longdouble") ||
      ends_with("Decimal")) {
    return real_category(py::float_(py::reinterpret_borrow<py::object>(value)));
  }
  return std::nullopt;
}

CategoryView require_category(PyObject* value, const Space& space, size_t feature) {
  if (const std::optional<CategoryView> category = category_of(value)) return *category;
  throw py::type_error(space.describe(feature) + " holds a value of type " +
                       Py_TYPE(value)->tp_name +
                       "; the argument must be a string, a boolean or a number of up to 64 bits");
}

py::object object_of(const Category& category) {
  switch (category.kind) {
    case CategoryKind::boolean:
      return py::bool_(category.number != 0);
    case CategoryKind::integer:
      if (std::abs(category.number) < 0x1p53)
        return py::int_(static_cast<int64_t>(category.number));
      return py::int_(py::object(py::float_(category.number))) + py::int_(category.residue);
    case CategoryKind::real:
      return py::float_(category.number);
    case CategoryKind::text:
      return py::str(category.text);
    default:
      return py::none();
  }
}

void name_features(Space& space, const ColumnNames& names) {
  space.named = names.has_value();
  for (size_t j = 0; j < space.features.size() && names; ++j) space.features[j].name = names->at(j);
}

py::object names_of(const Space& space) {
  if (!space.named) return py::none();
  py::tuple names(space.features.size());
  for (size_t i = 0; i < space.features.size(); ++i) names[i] = py::str(space.features[i].name);
  return std::move(names);
}

}  // namespace nearmean::bindings
