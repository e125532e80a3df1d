// Rewrites the friendly ops with the core ones, which are all that gradients
// and back ends need to know.

#ifndef HC_TRANSFORMS_DECOMPOSE_H
#define HC_TRANSFORMS_DECOMPOSE_H

#include "lib/Transforms/Term.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace hc {

/// Replaces each op for which `rule` returns a tensor. The rule then sees the
/// ops that it built.
void rewriteOps(func::FuncOp graph,
                function_ref<Term(ImplicitLocOpBuilder &, Operation *)> rule);

void eraseUnused(func::FuncOp graph);

void decompose(func::FuncOp graph);

/// Rewrites the layers that are other layers in disguise, so that schemes are
/// chosen for what will run. It returns nothing for any other op.
Term decomposeLayer(ImplicitLocOpBuilder &builder, Operation *op);

/// The transpose of the convolution that has `axes`, applied to `output`.
/// `options` are passed on to the `hc.conv` that does the work.
Term transposeConvolution(Term output, Term weight, ArrayRef<Axis> axes,
                          int64_t groups, SmallVector<Given> options);

/// The stride, dilation and padding of a convolution that has `axes`.
SmallVector<Given> windowOptions(Builder &builder, ArrayRef<Axis> axes);

/// scale / sqrt(variance + eps), for each channel.
Term normFactor(Term scale, Term variance, BatchNormOp norm);
Term decomposeNorm(ImplicitLocOpBuilder &builder, BatchNormOp norm);

/// Returns nothing for a transform that is of the core.
Term decomposeFourier(ImplicitLocOpBuilder &builder, Operation *op);
Term decomposeMatmul(ImplicitLocOpBuilder &builder, MatmulOp op);
Term decomposeAssign(ImplicitLocOpBuilder &builder, AssignOp op);
Term decomposeBucketize(ImplicitLocOpBuilder &builder, BucketizeOp op);

/// `value` with the element type of `like`, where one of them is a plain float
/// and the other a number of the real algebra.
Term withTypeOf(Term value, Value like);

} // namespace hc

#endif
