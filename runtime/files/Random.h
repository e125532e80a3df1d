#ifndef HC_FILES_RANDOM_H
#define HC_FILES_RANDOM_H

#include "hc/runtime.h"

namespace hc::rt {

/// Fills a tensor with values between -bound and bound that depend only on the
/// seed, the tensor's name and their position, on every platform.
void fillUniform(const hc_tensor_info &info, uint64_t seed, double bound,
                 void *out);

} // namespace hc::rt

#endif
