#ifndef HC_PAIRNET_CALIBRATION_H
#define HC_PAIRNET_CALIBRATION_H

#include "lib/PairNet/Search.h"

namespace hc::pairnet {

/// A classifier's scores are least-squares fits to 0 and 1. Returns the factor
/// on them whose softmax has the least log loss on held-out rows.
double findSharpness(const Design &design, const Sample &sample);

} // namespace hc::pairnet

#endif
