// Both functions run `prepare` and return the packed buffer. Nothing else that
// they allocate or map outlives the call.
#ifndef HC_CORE_WEIGHTS_H
#define HC_CORE_WEIGHTS_H

#include "core/Buffer.h"
#include "core/Manifest.h"

namespace hc::rt {

Buffer packFromFile(const Manifest &manifest, const std::string &path,
                    const hc_options &options);

Buffer packFromSeed(const Manifest &manifest, uint64_t seed,
                    const hc_options &options);

} // namespace hc::rt

#endif
