#ifndef HC_CORE_WEIGHTS_H
#define HC_CORE_WEIGHTS_H

#include "core/Buffer.h"
#include "core/Executor.h"
#include "files/TensorFile.h"

namespace hc::rt {

/// The metadata in which a checkpoint names its model.
inline constexpr const char *modelNameKey = "hc.model";

/// A value for each of a manifest's parameters.
class Weights {
public:
  /// The initial values.
  Weights(const Manifest &manifest, uint64_t seed);

  /// May point into `file`. The optimiser's tensors are read only on request,
  /// and otherwise have their initial values.
  Weights(const Manifest &manifest, const TensorFile &file,
          bool withOptimizer = false);

  const void *const *pointers() const { return values.data(); }

private:
  void addInitial(const Parameter &parameter, uint64_t seed);
  void addStored(const TensorFile &file, const hc_tensor_info &info);

  TensorBuffers copies;
  std::vector<const void *> values;
};

/// Runs `prepare` and returns the packed buffer.
Memory pack(const Manifest &manifest, const Weights &weights,
            const hc_options &options);

} // namespace hc::rt

#endif
