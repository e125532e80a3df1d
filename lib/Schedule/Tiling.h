// A layer, and the schemes by which it could be computed.

#ifndef HC_SCHEDULE_TILING_H
#define HC_SCHEDULE_TILING_H

#include "lib/Schedule/Axis.h"
#include "lib/Schedule/Blocking.h"

#include <string>

namespace hc {

struct Plan {
  ProductKind product;
  std::vector<AxisTiling> tilings;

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

  auto operator<=>(const Layer &) const = default;

  bool isDepthwise() const { return groups > 1 && inputs == 1 && outputs == 1; }
  bool isComplex() const {
    return dataAlgebra == Algebra::Complex && weightAlgebra == Algebra::Complex;
  }

  Scheme product(ProductKind kind) const {
    return productScheme(dataAlgebra, weightAlgebra, diagonal, kind);
  }
  Scheme schemeOf(const AxisTiling &tiling) const;

  int64_t rows(const Plan &plan) const;
  bool readsInPlace(const Plan &plan) const;
  std::string describe(const Plan &plan) const;
};

/// What the user has already decided. Empty members are open.
struct Constraints {
  std::optional<ProductKind> product;
  std::vector<int64_t> tiles, pieces;
  /// The windows of a pool after the layer. Tiles that hold whole ones save a
  /// pass.
  std::vector<int64_t> pool;

  auto operator<=>(const Constraints &) const = default;
};

struct Candidate {
  Plan plan;
  double cycles;
  int64_t weightBytes;
};

/// The accurate plans that a search met, fastest first, leaving out any that
/// is both slower and larger than another.
std::vector<Candidate> searchPlans(const Layer &layer,
                                   const Constraints &constraints,
                                   const Machine &machine, bool warm);

} // namespace hc

#endif
