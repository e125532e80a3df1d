// Norms, quotients and elementary functions of one number, in forms in which no
// intermediate overflows or underflows unless the result does.

#ifndef HC_CONVERSION_NUMBERS_H
#define HC_CONVERSION_NUMBERS_H

#include "lib/Conversion/Builder.h"

namespace hc {

using Number = ArrayRef<Scalar>;

Scalars eachPart(Number u, function_ref<Scalar(Scalar)> f);
Scalar magnitude(Scalar x);
Scalars toDiagonal(Number u);
Scalars toStandard(Number u);

/// `u` is in the standard basis.
Scalar norm(Algebra algebra, Number u);
/// Either may be real. The quotient is an `element`.
Scalars divide(Element element, Number u, Number w);
/// C's `pow`.
Scalar power(Scalar x, Scalar w);
/// For exp, log, sqrt, sigmoid, tanh, sin and cos.
Scalars evaluateAnalytic(Operation *op, Element element, Number u);

} // namespace hc

#endif
