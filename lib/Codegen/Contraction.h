// The ops of one layer, gathered by their stage marks. See Stages.h.

#ifndef HC_CODEGEN_CONTRACTION_H
#define HC_CODEGEN_CONTRACTION_H

#include "dialect/Dialect.h"
#include "lib/Schedule/Blocking.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace hc {

struct Transform {
  linalg::GenericOp op;
  size_t axis;
  Matrix matrix;

  ValueRange inputs() { return op.getInputs().take_front(op.getNumResults()); }
};
using Chain = SmallVector<Transform, 3>;

struct Contraction {
  linalg::GenericOp dataWindow, weightWindow, products, combine, scatter,
      finish;
  Chain dataChain, weightChain, resultChain;
  /// The operands of the products, and the components made from their sums.
  ValueRange data, weights, results;
  /// All of the layer's ops but `finish`.
  SmallVector<Operation *> ops;

  /// Returns nothing if the ops before `finish` are not those of a layer.
  static std::optional<Contraction> match(linalg::GenericOp finish);

  /// The ops in the body of `products` that add a product to an accumulator or
  /// subtract one. The product is their second operand.
  SmallVector<Operation *> additionsTo(unsigned accumulator);
  /// The axis of the result along which the columns lie. It is 0 for a filter.
  size_t columnAxis();
  /// `live` is as in the shape.
  ContractionShape shape(bool live);
};

} // namespace hc

#endif
