// The cost model: how many cycles a layer takes under a blocking.

#ifndef HC_SCHEDULE_COST_H
#define HC_SCHEDULE_COST_H

#include "lib/Schedule/Blocking.h"

namespace hc {

class CostModel {
public:
  /// `warm` says whether the weights are in the last-level cache.
  CostModel(const ContractionShape &shape, const Machine &machine, bool warm);

  /// All the products on one core, with their operands in the cache. This
  /// depends only on the register tile and the chunks.
  double productCycles(const Blocking &blocking) const;

  /// The whole layer, on the thread that has most to do.
  double layerCycles(const Blocking &blocking, double productCycles) const;

private:
  double stepCycles(const Blocking &blocking) const;
  double countPasses(const Blocking &blocking, double share) const;
  double streamWeights(const Blocking &blocking, double passes,
                       double compute) const;

  const ContractionShape &shape;
  const Machine &machine;
  bool warm;
  double depth, points, slots;
  /// For the whole layer: the work before and after the products, and the bytes
  /// that pass between them.
  double staging, packing, finishing, dataBytes, resultBytes;
};

} // namespace hc

#endif
