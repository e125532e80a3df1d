// Schemes for one axis of a convolution, generated from interpolation points.

#ifndef HC_ALGEBRA_WINOGRAD_H
#define HC_ALGEBRA_WINOGRAD_H

#include "lib/Algebra/Scheme.h"

namespace hc {

/// The most points that one interpolation may use.
inline int maxPoints(bool complexPoints) { return complexPoints ? 16 : 8; }

/// out[o] = sum of w[j] u[o * stride + j], for `outputs` outputs and `taps`
/// taps. Each phase of a strided filter is interpolated alone, and the points
/// of later phases come last. Complex points need complex operands.
Scheme winograd(int outputs, int taps, int stride, bool complexPoints);

/// The same map at stride 1, where all but `size` inputs after the first
/// `before` are zero. The wrap-around of a cyclic transform then lands on
/// zeros, which saves points. They are complex.
Scheme cyclic(int outputs, int taps, int before, int size);

/// How much larger the scheme's rounding error is than that of a plain sum of
/// `taps` products, for uncorrelated operands.
double errorGrowth(const Scheme &scheme);

} // namespace hc

#endif
