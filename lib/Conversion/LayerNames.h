// The names under which profiles and explanations show a graph's ops.

#ifndef HC_CONVERSION_LAYERNAMES_H
#define HC_CONVERSION_LAYERNAMES_H

#include "dialect/Dialect.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace hc {

/// The ops that one of the user's became, gradients included, have its place in
/// the source. They are named after its parameters, or else after the place.
class LayerNames {
public:
  LayerNames() = default;
  explicit LayerNames(func::FuncOp graph);

  std::string of(Operation *op) const;

private:
  DenseMap<Location, std::string> names;
  /// The first convolution at each place.
  DenseMap<Location, Operation *> forward;
};

} // namespace hc

#endif
