// Finds the fastest plans for a layer, by the cost model.

#ifndef HC_SCHEDULE_SEARCH_H
#define HC_SCHEDULE_SEARCH_H

#include "lib/Schedule/Plan.h"

namespace hc {

/// What the user has already decided. Empty members are open.
struct Constraints {
  std::optional<ProductKind> product;
  std::vector<int64_t> tiles, pieces;
  std::optional<int64_t> split;
  /// The windows of a pool after the layer. Tiles that hold whole ones save a
  /// pass.
  std::vector<int64_t> pool;
  /// The results go to the caller, which takes a pass unless the layer is
  /// direct.
  bool toCaller = false;
  /// The data has its channels innermost.
  bool fromLayer = true;
  std::optional<bool> alongPixels;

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
