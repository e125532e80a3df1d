// The parts of the conversion to linalg.

#ifndef HC_CONVERSION_CONVERSION_H
#define HC_CONVERSION_CONVERSION_H

#include "lib/Conversion/Builder.h"
#include "lib/Transforms/Term.h"

namespace hc {

/// Cuts a long reduction in two, or else returns nothing.
Term stageReduction(ImplicitLocOpBuilder &builder, Operation *op);
/// The same for a running sum over few long lines.
Term stageScan(ImplicitLocOpBuilder &builder, Operation *op);

// Each of these takes the planes of an op's operands and returns those of its
// result, or nothing for an op that is not theirs.
Planes convertArithmetic(LinalgBuilder &builder, Operation *op,
                         ArrayRef<Planes> operands);
Planes convertShape(LinalgBuilder &builder, Operation *op,
                    ArrayRef<Planes> operands);
Planes convertReduction(LinalgBuilder &builder, Operation *op,
                        ArrayRef<Planes> operands);
Planes convertScan(LinalgBuilder &builder, Operation *op,
                   ArrayRef<Planes> operands);
Planes convertPool(LinalgBuilder &builder, Operation *op,
                   ArrayRef<Planes> operands);
Planes convertGenerator(LinalgBuilder &builder, Operation *op,
                        ArrayRef<Planes> operands);
Planes convertIndexing(LinalgBuilder &builder, Operation *op,
                       ArrayRef<Planes> operands);
Planes convertFourier(LinalgBuilder &builder, Operation *op,
                      ArrayRef<Planes> operands);
Planes convertConvolution(LinalgBuilder &builder, Operation *op,
                          ArrayRef<Planes> operands);

/// As `hc.cast` does.
Scalar convertScalar(Scalar x, Type type);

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
