#ifndef HC_FILES_SAMPLES_H
#define HC_FILES_SAMPLES_H

#include "files/TensorFile.h"

namespace hc::rt {

/// A stored tensor for each input of a model. The batched ones agree on the
/// number of samples, which is not 0.
struct Samples {
  int64_t count;
  std::string label; ///< Of a tensor that has `count` samples.
  std::vector<StoredTensor> tensors;
  std::vector<TensorFile> files; ///< What the tensors point into.
};

/// `paths` has a file for each input, or one that holds them all by name. If no
/// input is batched, they count as `batch` samples.
Samples openSamples(std::span<const hc_tensor_info> inputs,
                    std::span<const std::string> paths, int64_t batch);

} // namespace hc::rt

#endif
