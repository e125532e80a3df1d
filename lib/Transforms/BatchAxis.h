// Follows the batch axis through a graph, to learn whether its samples are
// independent. If they are, any number of them may be cut into batches.

#ifndef HC_TRANSFORMS_BATCHAXIS_H
#define HC_TRANSFORMS_BATCHAXIS_H

#include "dialect/Dialect.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace hc {

struct BatchUse {
  /// Why the samples are not independent. If they are, this is empty.
  std::string unsplittable;
  int64_t batch = 0;
  /// For each tensor that has samples, the axis whose outermost factor they
  /// are.
  DenseMap<Value, int64_t> axes;
  /// For each result, whether it has samples.
  SmallVector<bool> batchedResults;
};

BatchUse analyzeBatch(func::FuncOp graph);

} // namespace hc

#endif
