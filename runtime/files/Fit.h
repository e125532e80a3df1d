// Whether a file can stand for a tensor of a model, and a model serve for a
// purpose. Where it cannot, the error names both sides.
#ifndef HC_FILES_FIT_H
#define HC_FILES_FIT_H

#include "files/Tensor.h"

namespace hc::rt {

void checkParameter(const StoredTensor &tensor, const hc_tensor_info &info);

/// Returns the number of samples, which is 1 if the input is not batched. A
/// batched one may lack its batch axis, a channel axis of size 1, or both.
int64_t checkInput(const StoredTensor &tensor, const hc_tensor_info &info);

/// Checks that `tensor` has labels for `samples` samples. A class label may
/// have an axis of size 1 where the scores have their classes.
void checkLabels(StoredTensor tensor, const hc_tensor_info &info,
                 int64_t samples);

/// Checks labels that were read from position `first` of `tensor`.
void checkClasses(const StoredTensor &tensor, size_t first,
                  std::span<const int64_t> labels, int64_t classes);

void requireInference(const hc_model_info &model);
const hc_training_info &requireTraining(const hc_model_info &model);

} // namespace hc::rt

#endif
