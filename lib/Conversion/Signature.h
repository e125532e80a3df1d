// What a linalg function's arguments and results were in the graph. It is kept
// in the function's `signature` attribute.

#ifndef HC_CONVERSION_SIGNATURE_H
#define HC_CONVERSION_SIGNATURE_H

#include "dialect/Dialect.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace hc {

struct Signature {
  struct Tensor {
    std::string name;
    Algebra algebra;
    bool batched;
    /// For a parameter, as in `hc.param`.
    Attribute init;
    /// With the trailing axis of 2, if it has one.
    RankedTensorType type;
  };

  std::vector<Tensor> inputs, parameters, outputs;
  /// The parameters are state, which functions share. Each component of one is
  /// an argument of its own, and after the outputs come those of `updates`.
  bool isStateful = false;
  std::vector<Tensor> updates;
  /// Why samples cannot be fed through one batch after another, if they cannot.
  std::string unsplittable;
  /// One call runs the function on so many equal parts of the batch.
  int64_t slices = 1;

  /// If the rest is a backward entry, so many inputs and outputs come before
  /// it.
  std::optional<std::pair<size_t, size_t>> forward;

  /// The samples in a call, or 0 if no input is batched.
  int64_t batch() const;

  void attachTo(func::FuncOp function) const;
  static bool isOn(func::FuncOp function);
  static FailureOr<Signature> of(func::FuncOp function);
};

} // namespace hc

#endif
