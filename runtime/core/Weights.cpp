#include "core/Weights.h"

#include "core/Executor.h"
#include "files/Elements.h"
#include "files/Fit.h"
#include "files/Random.h"
#include "files/TensorFile.h"

namespace hc::rt {

static Buffer pack(const Manifest &manifest,
                   const std::vector<const void *> &parameters,
                   const hc_options &options) {
  Buffer packed(manifest.packedBytes);
  ThreadPool pool(options.threads);
  Executor executor(manifest.prepare, pool, packed.data());
  if (options.poison) {
    packed.poison();
    executor.poison();
  }
  executor.run({.parameters = parameters.data()});
  return packed;
}

Buffer packFromFile(const Manifest &manifest, const std::string &path,
                    const hc_options &options) {
  TensorFile file(path);
  std::vector<Buffer> copies;
  std::vector<const void *> parameters;
  for (const hc_tensor_info &info : manifest.parameters) {
    const StoredTensor &tensor = file.get(info.name);
    checkParameter(tensor, info);
    if (isUsableInPlace(tensor, info.dtype)) {
      parameters.push_back(tensor.data.data());
      continue;
    }
    void *copy = copies.emplace_back(info.bytes).data();
    readScalars(tensor, 0, countScalars(info), info.dtype, copy);
    parameters.push_back(copy);
  }
  return pack(manifest, parameters, options);
}

/// Sets the x components of a zeroed tensor.
static void fillConstant(const hc_tensor_info &info, double value, void *out) {
  size_t parts = info.algebra == HC_REAL ? 1 : 2;
  size_t count = countScalars(info);
  visitDtype(info.dtype, [&]<typename Scalar>(Scalar) {
    for (size_t i = 0; i < count; i += parts)
      static_cast<Scalar *>(out)[i] = static_cast<Scalar>(value);
  });
}

Buffer packFromSeed(const Manifest &manifest, uint64_t seed,
                    const hc_options &options) {
  std::vector<Buffer> buffers;
  std::vector<const void *> parameters;
  for (size_t i = 0; i < manifest.parameters.size(); ++i) {
    const hc_tensor_info &info = manifest.parameters[i];
    auto [uniform, value] = manifest.initializers[i];
    void *data = buffers.emplace_back(info.bytes).data();
    if (uniform)
      fillUniform(info, seed, value, data);
    else
      fillConstant(info, value, data);
    parameters.push_back(data);
  }
  return pack(manifest, parameters, options);
}

} // namespace hc::rt
