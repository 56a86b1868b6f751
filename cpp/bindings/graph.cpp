#include "bindings/convert.hpp"
#include "fit/elimination.hpp"

namespace nearmean::bindings {
namespace {

using Block = py::array_t<double, py::array::c_style>;

// On this thread alone, and open to Ctrl-C.
template <typename Body>
auto serially(Body body) {
  return without_gil([&] {
    const Execution execution = execution_with(1);
    Team team(execution, 0);
    return body(team);
  });
}

Elimination eliminate(int points, const Array<int64_t>& ends) {
  if (!std::all_of(ends.data(), ends.data() + ends.size(),
                   [=](int64_t end) { return end >= 0 && end < points; })) {
    throw py::value_error("an edge ends outside the graph");
  }
  return serially(
      [&](Team& team) { return Elimination(team, points, ends.data(), ends.size() / 2); });
}

PartialFactor factor(const Elimination& shape, const Array<double>& diagonal,
                     const Array<double>& entries, Block core) {
  const int64_t left = diagonal.size() - shape.eliminated;
  if (static_cast<size_t>(diagonal.size()) != shape.order.size() ||
      static_cast<size_t>(entries.size()) != shape.later_ends.size() ||
      core.size() != left * left) {
    throw py::value_error("the matrix does not fit the graph");
  }
  return serially([&, out = core.mutable_data()](Team& team) {
    return PartialFactor(team, shape, diagonal.data(), entries.data(), out);
  });
}

template <auto Step>
void substitute(const PartialFactor& self, Block block) {
  if (block.ndim() != 2 || block.shape(0) != self.points())
    throw py::value_error("the block needs a row for each point");
  serially([&, rows = block.mutable_data(), width = block.shape(1)](Team& team) {
    (self.*Step)(team, rows, width);
  });
}

}  // namespace

void bind_graph(py::module_& module) {
  py::class_<Elimination>(module, "Elimination")
      .def(py::init(&eliminate))
      .def_readonly("eliminated", &Elimination::eliminated)
      .def_property_readonly("order", [](const Elimination& self) { return array_of(self.order); });
  py::class_<PartialFactor>(module, "PartialFactor")
      .def(py::init(&factor), py::arg(), py::arg(), py::arg(), py::arg().noconvert(),
           py::keep_alive<1, 2>())
      .def("forward", substitute<&PartialFactor::forward>, py::arg().noconvert())
      .def("backward", substitute<&PartialFactor::backward>, py::arg().noconvert());
}

}  // namespace nearmean::bindings
