#ifndef HC_PAIRNET_SCREENING_H
#define HC_PAIRNET_SCREENING_H

#include "lib/PairNet/Sums.h"

namespace hc::pairnet {

/// The inputs in use, the most promising first.
struct Rankings {
  /// By what the input's own term explains.
  std::vector<int> linear;
  /// By the most that its square, or its product with another input, explains
  /// of the rest. This finds pairs that have no effect one at a time.
  std::vector<int> paired;
};

/// Takes the sums of a design with one cell.
Rankings rankInputs(const Sums &sums, const Rows &rows);

} // namespace hc::pairnet

#endif
