#include "lib/Conversion/Numbers.h"

#include "mlir/Dialect/Math/IR/Math.h"

namespace hc {
namespace {

/// Evaluates `f` in f64, where no square or product of f32 values overflows or
/// underflows. `f` learns whether its values were f64 already, and so may.
Scalars widened(Number values, function_ref<Scalars(Number, bool)> f) {
  Type type = values[0].value.getType(), f64 = values[0].builder->getF64Type();
  return eachPart(
      f(eachPart(values, [&](Scalar x) { return x.resize(f64); }), type == f64),
      [&](Scalar x) { return x.resize(type); });
}

/// A divisor that brings the larger of x and y near 1.
Scalar scaleOf(Scalar x, Scalar y) {
  using Limits = std::numeric_limits<double>;
  return magnitude(x)
      .apply<arith::MaximumFOp>(magnitude(y))
      .apply<arith::MaximumFOp>(x.constant(Limits::min()))
      .apply<arith::MinimumFOp>(x.constant(Limits::max()));
}

/// Scales by a power of two where a square would overflow or underflow.
Scalar hypot(Scalar x, Scalar y) {
  bool wide = x.value.getType().isF64();
  double limit = wide ? 0x1p500 : 0x1p60, factor = wide ? 0x1p600 : 0x1p90;
  Scalar size = magnitude(x) + magnitude(y), one = x.constant(1);
  Scalar large = x.constant(limit) < size, small = size < x.constant(1 / limit);
  Scalar up = x.constant(factor), down = x.constant(1 / factor);
  Scalar scale = large.select(down, small.select(up, one));
  Scalar a = x * scale, b = y * scale;
  return (a * a + b * b).apply<math::SqrtOp>() *
         large.select(up, small.select(down, one));
}

Scalars divideComplex(Number u, Number w, bool rescale) {
  if (rescale) {
    // |w / scale| is at least 1, so only the last steps can overflow, and they
    // do so only if the quotient does.
    Scalar top = scaleOf(u[0], u[1]), bottom = scaleOf(w[0], w[1]);
    Scalars q = divideComplex({u[0] / top, u[1] / top},
                              {w[0] / bottom, w[1] / bottom}, false);
    return eachPart(q, [&](Scalar x) { return x * 0.5 * top / bottom * 2; });
  }
  Scalar squared = w[0] * w[0] + w[1] * w[1];
  return {(u[0] * w[0] + u[1] * w[1]) / squared,
          (u[1] * w[0] - u[0] * w[1]) / squared};
}

/// With e = exp(-|x|), which cannot overflow, the sigmoid is 1 / (1 + e) for
/// positive x and e / (1 + e) for negative x. The same holds for complex
/// numbers, by the sign of the real part.
Scalar decay(Scalar x) { return (-magnitude(x)).apply<math::ExpOp>(); }

Scalar realSigmoid(Scalar x) {
  Scalar one = x.constant(1), e = decay(x);
  return (x < x.constant(0)).select(e, one) / (one + e);
}

Scalar sigmoidSlope(Scalar x) {
  Scalar one = x.constant(1), e = decay(x);
  return e / ((one + e) * (one + e));
}

Scalars complexSigmoid(Scalar x, Scalar y) {
  Scalar zero = x.constant(0), one = x.constant(1), e = decay(x);
  Scalar negative = x < zero, angle = negative.select(y, -y);
  Scalar a = e * angle.apply<math::CosOp>(), b = e * angle.apply<math::SinOp>();
  return divideComplex({negative.select(a, one), negative.select(b, zero)},
                       {one + a, b}, false);
}

/// y exp(x), which may be finite where exp(x) is not.
Scalar timesExp(Scalar x, Scalar y) {
  Scalar root = (x * 0.5).apply<math::ExpOp>();
  return root * y * root;
}

Scalars complexSqrt(Scalar x, Scalar y) {
  Scalar zero = x.constant(0);
  Scalar large =
      (magnitude(x) * 0.5 + hypot(x * 0.5, y * 0.5)).apply<math::SqrtOp>();
  Scalar small = (zero < large).select(magnitude(y) / (large * 2), large);
  Scalar negative = x < zero;
  return {negative.select(small, large),
          negative.select(large, small).apply<math::CopySignOp>(y)};
}

/// (t + iT) / (1 + itT), with t = tanh x and T = tan y.
Scalars complexTanh(Scalar x, Scalar y) {
  Scalar one = x.constant(1), t = x.apply<math::TanhOp>(),
         tangent = y.apply<math::TanOp>();
  Scalar divisor = one + t * tangent * (t * tangent);
  return {t * (one + tangent * tangent) / divisor,
          tangent * (sigmoidSlope(x * 2) * 4) / divisor};
}

/// f(x + iy) = f(x) cosh y + i f'(x) sinh y, for the sine and the cosine.
Scalars complexWave(Scalar value, Scalar slope, Scalar y) {
  Scalar size = magnitude(y), less = (size * -2).apply<math::ExpM1Op>() * 0.5;
  return {timesExp(size, value * (less + y.constant(1))),
          timesExp(size, slope * less.apply<math::CopySignOp>(y))};
}

template <typename Op> Scalar applied(Scalar x) { return x.apply<Op>(); }

struct AnalyticFunction {
  Scalar (*real)(Scalar x);
  /// y f'(x).
  Scalar (*tangent)(Scalar x, Scalar y);
  Scalars (*complex)(Scalar x, Scalar y);
};

AnalyticFunction functionOf(Operation *op) {
  if (isa<ExpOp>(op))
    return {applied<math::ExpOp>, timesExp, [](Scalar x, Scalar y) {
              return Scalars{timesExp(x, y.apply<math::CosOp>()),
                             timesExp(x, y.apply<math::SinOp>())};
            }};
  if (isa<LogOp>(op))
    return {applied<math::LogOp>, [](Scalar x, Scalar y) { return y / x; },
            [](Scalar x, Scalar y) {
              return Scalars{hypot(x, y).apply<math::LogOp>(),
                             y.apply<math::Atan2Op>(x)};
            }};
  if (isa<SqrtOp>(op))
    return {
        applied<math::SqrtOp>,
        [](Scalar x, Scalar y) { return y / (x.apply<math::SqrtOp>() * 2); },
        complexSqrt};
  if (isa<SinOp>(op))
    return {applied<math::SinOp>,
            [](Scalar x, Scalar y) { return y * x.apply<math::CosOp>(); },
            [](Scalar x, Scalar y) {
              return complexWave(x.apply<math::SinOp>(), x.apply<math::CosOp>(),
                                 y);
            }};
  if (isa<CosOp>(op))
    return {applied<math::CosOp>,
            [](Scalar x, Scalar y) { return y * -x.apply<math::SinOp>(); },
            [](Scalar x, Scalar y) {
              return complexWave(x.apply<math::CosOp>(),
                                 -x.apply<math::SinOp>(), y);
            }};
  if (isa<TanhOp>(op))
    return {applied<math::TanhOp>,
            [](Scalar x, Scalar y) { return y * (sigmoidSlope(x * 2) * 4); },
            complexTanh};
  return {realSigmoid, [](Scalar x, Scalar y) { return y * sigmoidSlope(x); },
          complexSigmoid};
}

} // namespace

Scalars eachPart(Number u, function_ref<Scalar(Scalar)> f) {
  return llvm::map_to_vector<4>(u, f);
}

Scalar magnitude(Scalar x) { return x.apply<math::AbsFOp>(); }
Scalars toDiagonal(Number u) { return {u[0] + u[1], u[0] - u[1]}; }
Scalars toStandard(Number u) { return toDiagonal({u[0] * 0.5, u[1] * 0.5}); }

Scalar norm(Algebra algebra, Number u) {
  if (algebra == Algebra::Real)
    return magnitude(u[0]);
  if (algebra == Algebra::Double)
    return magnitude(u[0]) + magnitude(u[1]);
  if (algebra == Algebra::Complex)
    return hypot(u[0], u[1]);
  Scalar half = u[1] * 0.5;
  return magnitude(half) + hypot(u[0], half);
}

Scalars divide(Element element, Number u, Number w) {
  if (w.size() == 1)
    return eachPart(u, [&](Scalar x) { return x / w[0]; });
  if (element.diagonal)
    return {u.front() / w[0], u.back() / w[1]};
  Scalar y = u.size() == 2 ? u[1] : u[0].constant(0);
  return widened({u[0], y, w[0], w[1]}, [&](Number v, bool rescale) -> Scalars {
    if (element.algebra == Algebra::Complex)
      return divideComplex(v.take_front(2), v.take_back(2), rescale);
    if (element.algebra == Algebra::Dual) {
      Scalar x = v[0] / v[2];
      return {x, (v[1] - x * v[3]) / v[2]};
    }
    // These are halves of the diagonal components, which cannot overflow.
    Scalars top = toStandard(v.take_front(2)), low = toStandard(v.take_back(2));
    return toStandard({top[0] / low[0], top[1] / low[1]});
  });
}

// In f64, libclc goes wrong where the result is far out of range. A smaller
// exponent of the same parity gives the same zero or infinity.
Scalar power(Scalar x, Scalar w) {
  if (!x.value.getType().isF64())
    return x.apply<math::PowFOp>(w);
  Scalar enough =
      x.constant(800) / magnitude(magnitude(x).apply<math::LogOp>());
  auto even = [](Scalar v) { return (v * 0.5).apply<math::FloorOp>() * 2; };
  Scalar smaller =
      (even(enough) + x.constant(4)).apply<math::CopySignOp>(w) + (w - even(w));
  return x.apply<math::PowFOp>(
      (magnitude(smaller) < magnitude(w)).select(smaller, w));
}

Scalars evaluateAnalytic(Operation *op, Element element, Number u) {
  AnalyticFunction f = functionOf(op);
  if (element.parts() == 1 || element.diagonal)
    return eachPart(u, f.real);
  return widened(u, [&](Number v, bool) -> Scalars {
    if (element.algebra == Algebra::Double)
      return toStandard(eachPart(toDiagonal(v), f.real));
    if (element.algebra == Algebra::Dual)
      return {f.real(v[0]), f.tangent(v[0], v[1])};
    return f.complex(v[0], v[1]);
  });
}

} // namespace hc
