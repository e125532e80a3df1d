// Whether a stored tensor can stand for one of a model's. Where it cannot, the
// error names both sides.
#ifndef HC_FILES_FIT_H
#define HC_FILES_FIT_H

#include "files/Tensor.h"

namespace hc::rt {

void checkParameter(const StoredTensor &tensor, const hc_tensor_info &info);

/// Returns the number of samples, which is 1 if the input is not batched. A
/// batched one may lack its batch axis, a channel axis of size 1, or both.
int64_t checkInput(const StoredTensor &tensor, const hc_tensor_info &info);

} // namespace hc::rt

#endif
