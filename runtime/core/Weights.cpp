#include "core/Weights.h"

#include "core/Device.h"
#include "files/Elements.h"
#include "files/Fit.h"
#include "files/Random.h"

#include <algorithm>

namespace hc::rt {

static void fillInitial(const Parameter &parameter, uint64_t seed, void *out) {
  const std::vector<double> &pattern = parameter.pattern;
  if (pattern.empty())
    return fillUniform(parameter.info, seed, parameter.bound, out);
  // Untouched pages are zero, and take no memory.
  if (std::ranges::all_of(pattern, [](double value) { return value == 0; }))
    return;
  size_t count = countScalars(parameter.info);
  visitDtype(parameter.info.dtype, [&]<typename Scalar>(Scalar) {
    for (size_t i = 0; i < count; ++i)
      static_cast<Scalar *>(out)[i] =
          static_cast<Scalar>(pattern[i % pattern.size()]);
  });
}

void Weights::addInitial(const Parameter &parameter, uint64_t seed) {
  void *data = copies.add(parameter.info);
  fillInitial(parameter, seed, data);
  values.push_back(data);
}

void Weights::addStored(const TensorFile &file, const hc_tensor_info &info) {
  const StoredTensor &tensor = file.get(info.name);
  checkParameter(tensor, info);
  if (isUsableInPlace(tensor, info.dtype)) {
    values.push_back(tensor.data.data());
    return;
  }
  void *copy = copies.add(info);
  readScalars(tensor, 0, countScalars(info), info.dtype, copy);
  values.push_back(copy);
}

Weights::Weights(const Manifest &manifest, uint64_t seed) {
  for (const Parameter &parameter : manifest.parameters)
    addInitial(parameter, seed);
}

Weights::Weights(const Manifest &manifest, const TensorFile &file,
                 bool withOptimizer) try {
  for (const Parameter &parameter : manifest.parameters) {
    if (parameter.ofOptimizer && !withOptimizer)
      addInitial(parameter, /*seed=*/0);
    else
      addStored(file, parameter.info);
  }
} catch (const Error &error) {
  std::string owner = file.metadata(modelNameKey);
  if (owner.empty() || owner == manifest.name)
    throw;
  fail(error.status, error.what(), ". It is a checkpoint of the model '", owner,
       "', not of '", manifest.name, "'");
}

Memory pack(const Manifest &manifest, const Weights &weights,
            const hc_options &options) {
  std::unique_ptr<Device> device = openDevice(manifest, options);
  Memory packed = device->allocate(manifest.packedBytes);
  Memory arena = device->allocate(manifest.prepare.arenaBytes);
  device->load(manifest.prepare, packed.get(), arena.get())
      ->run({.parameters = weights.pointers()}, nullptr);
  return packed;
}

} // namespace hc::rt
