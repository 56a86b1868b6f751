#include <charconv>
#include <map>

#include "bindings/convert.hpp"
#include "score/bad_row.hpp"
#include "score/vocabulary.hpp"

namespace nearmean::bindings {
namespace {

Space make_space(std::string_view metric, int columns, bool single, const ColumnNames& names,
                 const std::map<size_t, py::list>& categories) {
  Space space = Space::numeric(columns, named<Metric>(metric, kMetricNames));
  space.single = single;
  name_features(space, names);
  for (const auto& [index, levels] : categories) {
    Feature& feature = space.features.at(index);
    feature.categorical = true;
    for (const py::handle level : levels) {
      const CategoryView value = require_category(level.ptr(), space, index);
      feature.vocabulary.push_back(
          {value.kind, value.number, value.residue, std::string(value.text)});
    }
    if (feature.vocabulary.empty()) feature.vocabulary.emplace_back();
    make_vocabulary(feature.vocabulary);
  }
  return space;
}

// The code of each level, at its slot.
py::array_t<int32_t> codes_of(const Space& space, size_t feature, const py::list& levels,
                              const Array<int64_t>& slots, const char* table) {
  const std::vector<Category>& vocabulary = space.features.at(feature).vocabulary;
  if (vocabulary.empty()) throw py::value_error("the feature is not categorical");
  std::vector<int32_t> codes(levels.empty() ? 1 : 1 + slots.at(levels.size() - 1));
  for (size_t i = 0; i < levels.size(); ++i) {
    const py::handle level = PyList_GET_ITEM(levels.ptr(), i);
    const int32_t code = code_of(vocabulary, require_category(level.ptr(), space, feature));
    if (code == kWrongTypeCode) {
      throw py::value_error(describe(space, {RowFault::Kind::wrong_type, -1, feature}, table).text +
                            (" (got " + std::string(py::repr(level)) + ")"));
    }
    codes.at(slots.data()[i]) = code;
  }
  return array_of(codes);
}

// True only if the labels, as text, are the names in order. Knows no types but str and int.
bool has_names(const Space& space, const py::list& labels) {
  if (!space.named || labels.size() != space.features.size()) return false;
  auto feature = space.features.begin();
  for (const py::handle label : labels) {
    char digits[24];
    std::string_view text;
    if (PyUnicode_CheckExact(label.ptr())) {
      py::detail::make_caster<std::string_view> caster;
      if (!caster.load(label, false)) return false;
      text = caster;
    } else if (int overflow = 0; PyLong_CheckExact(label.ptr())) {
      const long long number = PyLong_AsLongLongAndOverflow(label.ptr(), &overflow);
      if (overflow != 0) return false;
      const char* const end = std::to_chars(digits, std::end(digits), number).ptr;
      text = {digits, static_cast<size_t>(end - digits)};
    } else {
      return false;
    }
    if (text != feature++->name) return false;
  }
  return true;
}

auto each_feature(double Feature::* member) {
  return [member](const Space& space) {
    std::vector<double> values;
    values.reserve(space.features.size());
    for (const Feature& feature : space.features) values.push_back(feature.*member);
    return array_of(values);
  };
}

}  // namespace

void bind_space(py::module_& module) {
  py::class_<Space, std::shared_ptr<Space>>(module, "Space")
      .def(py::init(&make_space))
      .def_property_readonly(
          "metric",
          [](const Space& space) { return kMetricNames.begin()[static_cast<int>(space.metric)]; })
      .def_readonly("single", &Space::single)
      .def_property_readonly("n_features", [](const Space& space) { return space.features.size(); })
      .def_property_readonly("names", names_of)
      .def("has_names", has_names)
      .def_property_readonly("categorical",
                             [](const Space& space) {
                               std::vector<size_t> indexes;
                               for (size_t i = 0; i < space.features.size(); ++i) {
                                 if (space.features[i].categorical) indexes.push_back(i);
                               }
                               return indexes;
                             })
      .def_property_readonly("factors", each_feature(&Feature::factor))
      .def_property_readonly("offsets", each_feature(&Feature::offset))
      .def_property_readonly("fills", each_feature(&Feature::fill))
      .def("vocabulary",
           [](const Space& space, size_t feature) {
             py::list levels;
             for (const Category& category : space.features.at(feature).vocabulary)
               levels.append(object_of(category));
             return levels;
           })
      .def("with_numbers",
           [](Space space, const Array<double>& numbers) {
             for (size_t i = 0; i < space.features.size(); ++i) {
               space.features[i].factor = numbers.at(0, i);
               space.features[i].offset = numbers.at(1, i);
               space.features[i].fill = numbers.at(2, i);
             }
             return space;
           })
      .def("codes", codes_of);
}

}  // namespace nearmean::bindings
