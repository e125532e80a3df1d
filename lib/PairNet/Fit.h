// Fits PairNets. Failures are thrown as hc::Error.
#ifndef HC_PAIRNET_FIT_H
#define HC_PAIRNET_FIT_H

#include "lib/PairNet/Network.h"

#include <span>

namespace hc::pairnet {

/// With both a partition and alphas, the fit is the paper's model. Otherwise
/// selection chooses the rest.
struct Options {
  /// The number of equal intervals of each input.
  std::vector<int64_t> partition;
  std::vector<double> alpha;
  /// The random partitions that selection starts with.
  int candidates = 16;
  /// Scales the work that selection may do.
  double effort = 1;
  uint64_t seed = 0;
  /// 0 is one for each CPU. The result does not depend on it.
  int threads = 0;
};

/// Finds the faults that show without any data.
void checkOptions(const Options &options);

Network fitRegressor(const Rows &rows, const Options &options = {});

/// `x` has a row for each label, and labels count from 0.
Network fitClassifier(const double *x, int inputs, std::span<const int> labels,
                      const Options &options = {});

} // namespace hc::pairnet

#endif
