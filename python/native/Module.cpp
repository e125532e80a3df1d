// Binds the runtime. Tensors cross as DLPack, with no copy.

#include "Snapshot.h"
#include "hc/runtime.hpp"

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <array>
#include <bit>
#include <map>
#include <memory>
#include <sys/mman.h>
#include <vector>

namespace nb = nanobind;

namespace {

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

/// The start of DLPack's DLPackExchangeAPI, in major version 1.
struct ExchangeApi {
  uint32_t major, minor;
  void *older, *allocate, *share, *adopt;
  int (*view)(void *object, nb::dlpack::dltensor *tensor);
};

/// Null unless the type lends its tensors' memory with no capsule for each.
const ExchangeApi *exchangeApiOf(nb::handle type) {
  nb::object capsule =
      nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
  if (capsule.is_none())
    return nullptr;
  auto *api = static_cast<const ExchangeApi *>(
      nb::cast<nb::capsule>(capsule).data("dlpack_exchange_api"));
  return api->major == 1 && api->view ? api : nullptr;
}

/// Checks all that the safety of memory depends on. Callers check shapes.
bool fits(const nb::dlpack::dltensor &tensor, const hc_tensor_info &info) {
  int64_t count = 1;
  for (int axis = tensor.ndim - 1; axis >= 0; count *= tensor.shape[axis--])
    if (tensor.strides && tensor.shape[axis] > 1 &&
        tensor.strides[axis] != count)
      return false;
  return (tensor.data || count == 0) &&
         size_t(count) * tensor.dtype.bits / 8 == info.bytes &&
         scalarOf(tensor.dtype) == scalars[info.dtype].type;
}

/// A large result is often on fresh pages, and faulting them in 4 KB at a time
/// takes longer than most kernels. This is only advice.
void preferHugePages(void *memory, size_t bytes) {
  constexpr size_t hugePage = 2 << 20;
  if (bytes >= 2 * hugePage && std::align(hugePage, hugePage, memory, bytes))
    madvise(memory, bytes / hugePage * hugePage, MADV_HUGEPAGE);
}

/// One entry point, which any number of threads may call.
class Runner {
public:
  Runner(const hc::Model &model, int threads, int device)
      : model(model), options{.threads = threads, .device = device} {
    idle.emplace_back(model, options);
  }

  Runner(const Runner &) = delete;

  void run(const nb::sequence &inputs, const nb::sequence &outputs,
           std::optional<uintptr_t> stream) {
    int device = stream ? nb::device::cuda::value : nb::device::cpu::value;
    std::vector<nb::ndarray<nb::ro>> borrowed;
    auto from = addresses(inputs, model.inputs(), device, borrowed);
    auto to = addresses(outputs, model.outputs(), device, borrowed);
    hc::Context context = takeContext();
    {
      nb::gil_scoped_release released;
      if (stream) {
        context.enqueue(from, to, std::bit_cast<void *>(*stream));
      } else {
        for (size_t i = 0; i < to.size(); ++i)
          preferHugePages(to[i], model.outputs()[i].bytes);
        context.run(from, to);
      }
    }
    idle.push_back(std::move(context));
  }

private:
  hc::Context takeContext() {
    if (idle.empty())
      return hc::Context(model, options);
    hc::Context context = std::move(idle.back());
    idle.pop_back();
    return context;
  }

  nb::dlpack::dltensor view(nb::handle object,
                            std::vector<nb::ndarray<nb::ro>> &borrowed) {
    auto [known, isNew] = apis.try_emplace(object.type().ptr());
    if (isNew)
      known->second = {nb::borrow(object.type()), exchangeApiOf(object.type())};
    nb::dlpack::dltensor tensor;
    if (const ExchangeApi *api = known->second.second) {
      if (api->view(object.ptr(), &tensor) != 0)
        throw nb::python_error();
      return tensor;
    }
    const auto &array =
        borrowed.emplace_back(nb::cast<nb::ndarray<nb::ro>>(object, false));
    return {const_cast<void *>(array.data()),
            {array.device_type(), array.device_id()},
            int32_t(array.ndim()),
            array.dtype(),
            const_cast<int64_t *>(array.shape_ptr()),
            const_cast<int64_t *>(array.stride_ptr())};
  }

  std::vector<void *> addresses(const nb::sequence &objects, Tensors tensors,
                                int device,
                                std::vector<nb::ndarray<nb::ro>> &borrowed) {
    if (nb::len(objects) != tensors.size())
      throw hc::Error(HC_INVALID_CALL, "the number of tensors is wrong");
    std::vector<void *> pointers;
    pointers.reserve(tensors.size());
    while (pointers.size() < tensors.size()) {
      nb::object object = objects[pointers.size()];
      const hc_tensor_info &info = tensors[pointers.size()];
      nb::dlpack::dltensor tensor = view(object, borrowed);
      if (tensor.device.device_type != device || !fits(tensor, info))
        throw hc::Error(HC_INVALID_TENSOR,
                        std::string("the device, type or size of '") +
                            info.name + "' is not the compiled one");
      pointers.push_back(static_cast<std::byte *>(tensor.data) +
                         tensor.byte_offset);
    }
    return pointers;
  }

  const hc::Model &model;
  hc_options options;
  // The GIL guards these.
  std::vector<hc::Context> idle;
  std::map<PyObject *, std::pair<nb::object, const ExchangeApi *>> apis;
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

  using hc::python::Snapshot;
  nb::class_<Snapshot>(module, "Snapshot")
      .def(nb::init<const nb::list &>())
      .def("is_current", &Snapshot::isCurrent);

  nb::class_<Runner>(module, "Runner")
      .def(nb::init<const Model &, int, int>(), nb::keep_alive<1, 2>())
      .def("run", &Runner::run, nb::arg(), nb::arg(),
           nb::arg().none() = nb::none());
}
