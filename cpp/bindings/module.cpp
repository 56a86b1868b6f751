#include "bindings/convert.hpp"
#include "nearmean/kernel_fit.hpp"
#include "simd/dispatch.hpp"

namespace nearmean::bindings {
namespace {

py::dict build_info() {
  py::list supported;
  for (const simd::Kernels* kernels : simd::supported_kernels()) supported.append(kernels->name);
  using py::literals::operator""_a;
  return py::dict("version"_a = NEARMEAN_VERSION, "simd"_a = simd::kernels().name,
                  "simd_available"_a = supported, "threading"_a = threading_backend(),
                  "threads"_a = default_threads(), "compiler"_a = NEARMEAN_COMPILER);
}

}  // namespace
}  // namespace nearmean::bindings

PYBIND11_MODULE(_core, module, py::mod_gil_not_used()) {
  using namespace nearmean::bindings;
  nearmean::simd::kernels();  // a bad NEARMEAN_SIMD fails the import
  module.attr("__version__") = NEARMEAN_VERSION;
  module.attr("MOST_KERNEL_ROWS") = nearmean::kMostKernelRows;
  module.attr("MOST_KERNEL_SUMS") = nearmean::kMostKernelSums;
  module.def("build_info", build_info,
             "The version, the instruction set in use, those available, and the default threads.");
  bind_columns(module);
  bind_space(module);
  bind_model(module);
  bind_fit(module);
  bind_graph(module);
  bind_validity(module);
}
