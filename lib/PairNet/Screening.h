#ifndef HC_PAIRNET_SCREENING_H
#define HC_PAIRNET_SCREENING_H

#include "lib/PairNet/Sums.h"

namespace hc::pairnet {

/// First guesses. The rankings list the inputs in use, the best first.
struct Screening {
  /// By what the input's own term explains.
  std::vector<int> linear;
  /// By the most that its square, or its product with another input, explains
  /// of the rest. This finds pairs that have no effect one at a time.
  std::vector<int> paired;
  /// For every input, an alpha that suits the curvature of the rest along it.
  std::vector<double> alphas;
};

/// Takes the sums of a design with one cell.
Screening screenInputs(const Sums &sums, const Rows &rows);

} // namespace hc::pairnet

#endif
