#ifndef HC_RUN_ACCURACY_H
#define HC_RUN_ACCURACY_H

#include "files/Tensor.h"

namespace hc::rt {

/// Reads a class for each sample of `scores`, which has a score for each class.
std::vector<int64_t> readLabels(const std::string &path,
                                const hc_tensor_info &scores);

/// Prints the share of samples whose highest score is their label's.
void printAccuracy(const TensorData &scores, std::span<const int64_t> labels);

} // namespace hc::rt

#endif
