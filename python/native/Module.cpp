// Binds the runtime. Tensors cross as DLPack, with no copy.

#include "hc/runtime.hpp"

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <array>
#include <bit>
#include <vector>

namespace nb = nanobind;

namespace {

using Input = nb::ndarray<nb::ro, nb::c_contig>;
using Output = nb::ndarray<nb::c_contig>;
using Tensors = std::span<const hc_tensor_info>;
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

struct Scalar {
  const char *name;
  nb::dlpack::dtype type;
};

// In the order of hc_dtype and hc_algebra.
constexpr std::array<Scalar, 5> scalars{{{"float32", nb::dtype<float>()},
                                         {"float64", nb::dtype<double>()},
                                         {"int32", nb::dtype<int32_t>()},
                                         {"int64", nb::dtype<int64_t>()},
                                         {"bool", nb::dtype<bool>()}}};
constexpr std::array algebras{"real", "complex", "dual", "double"};

/// The type of one component.
nb::dlpack::dtype scalarOf(nb::dlpack::dtype type) {
  if (type.code == uint8_t(nb::dlpack::dtype_code::Complex)) {
    type.code = uint8_t(nb::dlpack::dtype_code::Float);
    type.bits /= 2;
  }
  return type;
}

/// Checks all that the safety of memory depends on. Callers check shapes.
template <typename Array>
auto addresses(const std::vector<Array> &arrays, Tensors tensors, int device) {
  if (arrays.size() != tensors.size())
    throw hc::Error(HC_INVALID_CALL, "the number of tensors is wrong");
  std::vector<decltype(arrays[0].data())> pointers;
  pointers.reserve(arrays.size());
  for (const Array &array : arrays) {
    const hc_tensor_info &info = tensors[pointers.size()];
    if (array.device_type() != device || array.nbytes() != info.bytes ||
        scalarOf(array.dtype()) != scalars[info.dtype].type)
      throw hc::Error(HC_INVALID_TENSOR,
                      std::string("the device, type or size of '") + info.name +
                          "' is not the compiled one");
    pointers.push_back(array.data());
  }
  return pointers;
}

struct Context {
  Context(const hc::Model &model, int threads, int device)
      : model(model), context(model, {.threads = threads, .device = device}) {}

  void run(const std::vector<Input> &inputs, const std::vector<Output> &outputs,
           std::optional<uintptr_t> stream) {
    int device = stream ? nb::device::cuda::value : nb::device::cpu::value;
    auto from = addresses(inputs, model.inputs(), device);
    auto to = addresses(outputs, model.outputs(), device);
    if (stream)
      context.enqueue(from, to, std::bit_cast<void *>(*stream));
    else
      context.run(from, to);
  }

  const hc::Model &model;
  hc::Context context;
};

nb::list describe(Tensors tensors) {
  nb::list list;
  for (const hc_tensor_info &info : tensors)
    list.append(nb::make_tuple(
        info.name, scalars[info.dtype].name, algebras[info.algebra],
        nb::tuple(nb::cast(std::vector(info.shape, info.shape + info.rank))),
        info.batched));
  return list;
}

} // namespace

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro declares it.
NB_MODULE(_native, module) {
  nb::exception<hc::Error> error(module, "Error", PyExc_RuntimeError);

  using hc::Model;
  nb::class_<Model>(module, "Model")
      .def(nb::init<std::string, std::string>())
      .def(
          "load_weights",
          [](Model &model, const std::string &path, int device) {
            model.loadWeights(path, {.device = device});
          },
          WithoutGil())
      .def_prop_ro("inputs", [](Model &m) { return describe(m.inputs()); })
      .def_prop_ro("outputs", [](Model &m) { return describe(m.outputs()); })
      .def_prop_ro("unsplittable",
                   [](Model &m) { return m.info().unsplittable; });

  nb::class_<Context>(module, "Context")
      .def(nb::init<const Model &, int, int>(), nb::keep_alive<1, 2>())
      .def("run", &Context::run, nb::arg().noconvert(), nb::arg().noconvert(),
           nb::arg().none(), WithoutGil());
}
