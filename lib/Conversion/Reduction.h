// The generic that sums, means, maxima and pools have in common.

#ifndef HC_CONVERSION_REDUCTION_H
#define HC_CONVERSION_REDUCTION_H

#include "lib/Conversion/Conversion.h"

namespace hc {

/// A reduction of `planes` at `index` into a tensor of `shape` at `result`.
struct Reduction {
  bool isMax;
  Planes planes;
  Subscripts index, result;
  Ints shape;
  size_t loops;
  int64_t terms;
  /// Gives the loops over a window their extents. It is never read.
  SmallVector<Access> extents;
  /// An element counts only where all of these are true.
  SmallVector<Access> masks;
  /// For a maximum. Each is taken where its plane, or the only one, is first
  /// largest, and they are the results.
  SmallVector<Access> payloads;

  double identity() const {
    return isMax ? -std::numeric_limits<double>::infinity() : 0;
  }
  Planes build(LinalgBuilder &builder) const;
};

/// Divides by `counts`, if there are any, and returns to the op's type.
Planes finishSums(LinalgBuilder &builder, Operation *op, const Planes &sums,
                  ArrayRef<int64_t> countShape, ArrayRef<double> counts);

} // namespace hc

#endif
