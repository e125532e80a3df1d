// A layer, and the schemes by which it could be computed.

#ifndef HC_SCHEDULE_PLAN_H
#define HC_SCHEDULE_PLAN_H

#include "lib/Schedule/Axis.h"
#include "lib/Schedule/Blocking.h"

#include <string>

namespace hc {

struct Plan {
  ProductKind product;
  std::vector<AxisTiling> tilings;
  /// The depth is cut into so many parts, which count as further groups.
  int64_t split = 1;
  /// The direct sum, with pixels in the lanes. See Pixels.h.
  bool alongPixels = false;

  bool isDirect() const {
    return std::ranges::all_of(tilings, &AxisTiling::isDirect);
  }
};

struct Layer {
  /// Channels are counted per group.
  int64_t batch, groups, inputs, outputs;
  std::vector<Axis> axes;
  Algebra dataAlgebra, weightAlgebra;
  bool diagonal;
  int64_t elementBytes;
  /// The layer computes the filter from the input and the output, which is then
  /// its "weight". The tiles are the same, but they and the samples make the
  /// depth, and the pieces and the inputs make the rows.
  bool filterOpen = false;
  /// The weights change from call to call.
  bool live = false;

  auto operator<=>(const Layer &) const = default;

  bool isDepthwise() const { return groups > 1 && inputs == 1 && outputs == 1; }
  bool isComplex() const {
    return dataAlgebra == Algebra::Complex && weightAlgebra == Algebra::Complex;
  }

  Scheme product(ProductKind kind) const {
    return productScheme(dataAlgebra, weightAlgebra, diagonal, kind);
  }
  Scheme schemeOf(const AxisTiling &tiling) const;

  /// The samples, and the tiles of each axis.
  std::vector<int64_t> places(const Plan &plan) const;
  /// The pieces of each axis, and the inputs.
  std::vector<int64_t> terms(const Plan &plan) const;
  /// One of those two lists makes the rows, and the other the depth.
  int64_t rows(const Plan &plan) const;
  /// The size of each axis of the depth within one part of the split. It is 0
  /// where there is no need of the axis.
  std::vector<int64_t> depths(const Plan &plan) const;
  /// The parts into which the plan's split cuts each axis of the depth.
  std::vector<int64_t> splitCounts(const Plan &plan) const;
  /// The largest factor of `split` by which the depth divides.
  int64_t fitSplit(Plan plan, int64_t split) const;
  bool readsInPlace(const Plan &plan) const;
  std::string describe(const Plan &plan) const;
};

} // namespace hc

#endif
