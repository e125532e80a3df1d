// The parts of the conversion to linalg.

#ifndef HC_CONVERSION_CONVERSION_H
#define HC_CONVERSION_CONVERSION_H

#include "dialect/Options.h"
#include "lib/Conversion/Builder.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace hc {

/// Rewrites dense layers and batch norms with the other ops.
void decompose(func::FuncOp graph);

// Each of these takes the planes of an op's operands and returns those of its
// result. The first three return nothing for an op that is not theirs.
Planes convertArithmetic(LinalgBuilder &builder, Operation *op,
                         ArrayRef<Planes> operands);
Planes convertShape(LinalgBuilder &builder, Operation *op,
                    ArrayRef<Planes> operands);
Planes convertReduction(LinalgBuilder &builder, Operation *op,
                        ArrayRef<Planes> operands);
Planes convertConvolution(LinalgBuilder &builder, ConvOp op,
                          ArrayRef<Planes> operands);

/// a + b, where a real operand joins the other's algebra and basis.
Scalars addNumbers(ArrayRef<Scalar> a, ArrayRef<Scalar> b, bool diagonal,
                   int sign = 1);

/// The rows of `matrix`, whose entries are 0 or +-1, times `values`.
Scalars combineRows(const Matrix &matrix, ArrayRef<Scalar> values);

/// Adds the products of `scheme` to its accumulators, or starts them if there
/// are none. `data` has already been through the scheme's data matrix.
Scalars accumulate(const Scheme &scheme, ArrayRef<Scalar> data,
                   ArrayRef<Scalar> weight, ArrayRef<Scalar> accumulators);

/// Pads the spatial axes of an image as `axes` say.
Planes padImage(LinalgBuilder &builder, const Planes &image,
                ArrayRef<Axis> axes, double number = 0);

} // namespace hc

#endif
