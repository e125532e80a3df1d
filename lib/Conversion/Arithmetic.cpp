// Elementwise ops, as formulas on the components of one number.

#include "lib/Conversion/Conversion.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/TypeSwitch.h"

namespace hc {
namespace {

using Number = ArrayRef<Scalar>;
using Predicate = arith::CmpFPredicate;

Scalars eachPart(Number u, function_ref<Scalar(Scalar)> f) {
  return llvm::map_to_vector<4>(u, f);
}

Scalar magnitude(Scalar x) { return x.apply<math::AbsFOp>(); }
Scalars toDiagonal(Number u) { return {u[0] + u[1], u[0] - u[1]}; }
Scalars toStandard(Number u) { return toDiagonal({u[0] * 0.5, u[1] * 0.5}); }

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

Scalar hypot(Scalar x, Scalar y, bool rescale) {
  if (!rescale)
    return (x * x + y * y).apply<math::SqrtOp>();
  Scalar scale = scaleOf(x, y);
  return hypot(x / scale, y / scale, false) * scale;
}

Scalar norm(Algebra algebra, Number u) {
  if (algebra == Algebra::Real)
    return magnitude(u[0]);
  if (algebra == Algebra::Double)
    return magnitude(u[0]) + magnitude(u[1]);
  return widened(u, [&](Number v, bool rescale) -> Scalars {
    if (algebra == Algebra::Complex)
      return {hypot(v[0], v[1], rescale)};
    Scalar half = v[1] * 0.5;
    return {magnitude(half) + hypot(v[0], half, rescale)};
  })[0];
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

/// With e = exp(-|x|), which cannot overflow, the sigmoid is 1 / (1 + e) for
/// positive x and e / (1 + e) for negative x. The same holds for complex
/// numbers, by the sign of the real part.
Scalar decay(Scalar x) { return (-magnitude(x)).apply<math::ExpOp>(); }

Scalar realSigmoid(Scalar x) {
  Scalar one = x.constant(1), e = decay(x);
  return (x < x.constant(0)).select(e, one) / (one + e);
}

Scalars sigmoid(Algebra algebra, Number u) {
  if (algebra == Algebra::Real)
    return {realSigmoid(u[0])};
  return widened(u, [&](Number v, bool) -> Scalars {
    if (algebra == Algebra::Double)
      return toStandard(eachPart(toDiagonal(v), realSigmoid));
    Scalar zero = v[0].constant(0), one = v[0].constant(1), e = decay(v[0]);
    if (algebra == Algebra::Dual)
      return {realSigmoid(v[0]), v[1] * (e / ((one + e) * (one + e)))};
    Scalar negative = v[0] < zero, angle = negative.select(v[1], -v[1]);
    Scalar x = e * angle.apply<math::CosOp>(),
           y = e * angle.apply<math::SinOp>();
    return divideComplex({negative.select(x, one), negative.select(y, zero)},
                         {one + x, y}, false);
  });
}

Scalar floatToInteger(Scalar x, Type type) {
  // The conversion is undefined outside the type's range, and for NaN.
  unsigned width = type.getIntOrFloatBitWidth();
  Scalar limit = x.constant(std::ldexp(1.0, int(width) - 1));
  Scalar inside = magnitude(x) < limit, zero = x.constant(0);
  Scalar result = inside.select(x, zero).convert<arith::FPToSIOp>(type);
  Scalar least = result.constant(-std::ldexp(1.0, int(width) - 1));
  result = x.compare(Predicate::OLE, -limit).select(least, result);
  return x.compare(Predicate::OGE, limit)
      .select(least - result.constant(1), result);
}

Scalar convertScalar(Scalar x, Type type) {
  Type from = x.value.getType();
  if (from == type)
    return x;
  if (isa<FloatType>(from)) {
    if (type.isInteger(1))
      return x.compare(Predicate::UNE, x.constant(0));
    return isa<FloatType>(type) ? x.resize(type) : floatToInteger(x, type);
  }
  if (type.isInteger(1))
    return {x.builder,
            arith::CmpIOp::create(*x.builder, arith::CmpIPredicate::ne, x.value,
                                  x.constant(0).value)};
  if (from.isInteger(1))
    return isa<FloatType>(type) ? x.convert<arith::UIToFPOp>(type)
                                : x.convert<arith::ExtUIOp>(type);
  if (isa<FloatType>(type))
    return x.convert<arith::SIToFPOp>(type);
  return type.isInteger(64) ? x.convert<arith::ExtSIOp>(type)
                            : x.convert<arith::TruncIOp>(type);
}

Scalars multiply(Operation *op, Number u, Number w) {
  Scheme scheme = productScheme(Element::of(op->getOperand(0)).algebra,
                                Element::of(op->getOperand(1)).algebra,
                                Element::of(op->getResult(0)).diagonal,
                                ProductKind::Grouped);
  return accumulate(scheme, u, w, {});
}

/// The ops that are defined on components in the standard basis.
Scalars evaluateStandard(Operation *op, Algebra algebra, Number u) {
  auto relu = [](Scalar x) {
    return (x < x.constant(0)).select(x.constant(0), x); // Keeps a NaN.
  };
  return llvm::TypeSwitch<Operation *, Scalars>(op)
      .Case([&](ReluOp) { return eachPart(u, relu); })
      .Case([&](SigmoidOp) { return sigmoid(algebra, u); })
      .Case([&](SplitSigmoidOp) { return eachPart(u, realSigmoid); })
      .Case([&](NormOp) { return Scalars{norm(algebra, u)}; })
      .Case([&](ConjOp) {
        return u.size() == 1 ? Scalars(u) : Scalars{u[0], -u[1]};
      })
      .Case([&](PartOp) {
        size_t index = Options(op).integer("index", 0, 0);
        return Scalars{index < u.size() ? u[index] : u[0].constant(0)};
      });
}

Scalars evaluate(Operation *op, Number u, Number w) {
  Element input = Element::of(op->getOperand(0));
  Element result = Element::of(op->getResult(0));
  return llvm::TypeSwitch<Operation *, Scalars>(op)
      .Case([&](AddOp) { return addNumbers(u, w, result.diagonal); })
      .Case([&](SubOp) { return addNumbers(u, w, result.diagonal, -1); })
      .Case([&](MulOp) { return multiply(op, u, w); })
      .Case([&](DivOp) { return divide(result, u, w); })
      .Case([&](MakeOp) {
        return result.parts() == 1 ? Scalars(u) : Scalars{u[0], w[0]};
      })
      .Case([&](RsqrtOp) {
        return Scalars{u[0].constant(1) / u[0].apply<math::SqrtOp>()};
      })
      .Case([&](CastOp) {
        return eachPart(
            u, [&](Scalar x) { return convertScalar(x, result.scalar); });
      })
      .Case([&](ChangeBasisOp) {
        return result.diagonal ? toDiagonal(u) : toStandard(u);
      })
      .Default(
          [&](Operation *) { return evaluateStandard(op, input.algebra, u); });
}

} // namespace

Scalars addNumbers(Number a, Number b, bool diagonal, int sign) {
  Scalars sum = {sign > 0 ? a[0] + b[0] : a[0] - b[0]};
  if (a.size() == 1 && b.size() == 1)
    return sum;
  // A real x is (x, 0), or (x, x) in the diagonal basis.
  if (diagonal || a.size() == b.size())
    sum.push_back(sign > 0 ? a.back() + b.back() : a.back() - b.back());
  else
    sum.push_back(a.size() == 2 ? a[1] : sign > 0 ? b[1] : -b[1]);
  return sum;
}

Planes convertArithmetic(LinalgBuilder &builder, Operation *op,
                         ArrayRef<Planes> operands) {
  if (!isa<AddOp, SubOp, MulOp, DivOp, MakeOp, RsqrtOp, CastOp, ChangeBasisOp,
           ReluOp, SigmoidOp, SplitSigmoidOp, NormOp, ConjOp, PartOp>(op))
    return {};
  ArrayRef<int64_t> shape = shapeOf(op->getResult(0));
  SmallVector<Access> inputs;
  for (const Planes &planes : operands)
    for (Value plane : planes)
      inputs.push_back(builder.broadcast(plane, shape));
  size_t parts = operands[0].size();
  return builder.map(shape, inputs, [&](Number values) {
    return evaluate(op, values.take_front(parts), values.drop_front(parts));
  });
}

} // namespace hc
