// Reverse-mode differentiation, by one rule for all algebras.
//
// Multiplying by w = a + tb is the matrix L = | a  sb |, where s = t * t.
//                                             | b  a  |
//
// Its transpose is no product at all for dual numbers. But with S the swap of
// the components, the transpose is S L S for every s. So the backward graph
// carries the *adjoint* dL/dy + t dL/dx, which is the gradient swapped. The
// adjoint of u in u * w is then the result's times w, that of an analytic f(u)
// is the result's times f'(u), and the whole is a graph in the same algebra.

#ifndef HC_AUTODIFF_AUTODIFF_H
#define HC_AUTODIFF_AUTODIFF_H

#include "lib/Transforms/Term.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace hc {

/// Between an adjoint and the gradient with respect to the stored components.
Term toAdjoint(Term gradient);
Term toGradient(Term adjoint);

/// The share of operand `index` in the `adjoint` of the result of `op`, which
/// is one of the core. Either adjoint may still need broadcasting. A null term
/// stands for zero, and failure for an op that has no rule.
FailureOr<Term> pullBack(Operation *op, unsigned index, Term adjoint);

/// The adjoint of `operand` from that of its copies in a tensor of `shape`.
Term unbroadcast(Term adjoint, ArrayRef<int64_t> shape, Value operand);

/// Adds the backward graph at the builder's place, which is after all other
/// ops. `seeds` are gradients of tensors. `finished` receives the gradient of
/// each of the `sources` that they depend on, as soon as it is complete.
LogicalResult
differentiate(ImplicitLocOpBuilder &builder,
              ArrayRef<std::pair<Value, Value>> seeds, ValueRange sources,
              function_ref<void(Value source, Term gradient)> finished);

/// Leaves one op for each parameter, and returns those that can be trained.
SmallVector<ParamOp> gatherParameters(func::FuncOp graph);

} // namespace hc

#endif
