// Binds the fitting of PairNets. A fit's result is its folder.

#include "hc/runtime.hpp"
#include "lib/PairNet/Description.h"
#include "lib/PairNet/Fit.h"
#include "lib/PairNet/Folder.h"

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

namespace nb = nanobind;
using namespace hc::pairnet;

namespace {

template <typename T, size_t rank>
using Array =
    nb::ndarray<const T, nb::ndim<rank>, nb::c_contig, nb::device::cpu>;
using Names = std::vector<std::string>;

Network fitValues(const Array<double, 2> &x, const Array<double, 2> &y,
                  const Options &options) {
  return fitRegressor({x.data(), y.data(), static_cast<int64_t>(x.shape(0)),
                       static_cast<int>(x.shape(1)),
                       static_cast<int>(y.shape(1))},
                      options);
}

Network fitLabels(const Array<double, 2> &x, const Array<int, 1> &labels,
                  const Options &options) {
  return fitClassifier(x.data(), static_cast<int>(x.shape(1)),
                       {labels.data(), labels.size()}, options);
}

template <typename Targets>
auto bindFit(Network (*fit)(const Array<double, 2> &, const Targets &,
                            const Options &)) {
  return [fit](const Array<double, 2> &x, const Targets &y,
               const Options &options, const Schema &schema,
               const std::filesystem::path &folder) {
    if (x.shape(0) != y.shape(0))
      throw nb::value_error("x and y have different numbers of rows");
    try {
      saveFolder(folder, fit(x, y, options), schema);
    } catch (const hc::Error &error) {
      if (error.status == HC_INVALID_CALL || error.status == HC_INVALID_TENSOR)
        throw nb::value_error(error.what());
      throw;
    }
  };
}

} // namespace

NB_MODULE(_pairnet, module) {
  nb::class_<Options>(module, "Options")
      .def(nb::init<std::vector<int64_t>, std::vector<double>, int, double,
                    uint64_t, int>());
  nb::class_<Schema>(module, "Schema").def(nb::init<Names, Names, Names>());

  using WithoutGil = nb::call_guard<nb::gil_scoped_release>;
  module.def("fit_regressor", bindFit(fitValues), WithoutGil());
  module.def("fit_classifier", bindFit(fitLabels), WithoutGil());
  module.def("choose_batch", chooseBatch);
}
