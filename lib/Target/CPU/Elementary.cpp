// Elementary functions as inline vector code, within a few units in the last
// place over the whole range. Each reduces its argument to a short interval and
// evaluates a polynomial there, whose coefficients are fitted here.

#include "lib/Conversion/Builder.h"
#include "lib/Target/CPU/Backend.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

#include <numbers>

namespace hc {
namespace {

using namespace std::numbers;
using Wide = long double;
using Predicate = arith::CmpFPredicate;

/// The polynomial of `count` terms that meets `f` at Chebyshev's points between
/// `lo` and `hi`, by Newton's differences. The constant term comes first.
std::vector<Wide> fit(Wide (*f)(Wide), Wide lo, Wide hi, size_t count) {
  std::vector<Wide> points(count), terms(count);
  for (size_t i = 0; i < count; ++i) {
    Wide phase = std::cos(pi_v<Wide> * (Wide(i) + 0.5L) / Wide(count));
    terms[i] = f(points[i] = lo + (hi - lo) * (1 - phase) / 2);
  }
  for (size_t order = 1; order < count; ++order)
    for (size_t i = count; i-- > order;)
      terms[i] = (terms[i] - terms[i - 1]) / (points[i] - points[i - order]);
  for (size_t order = count - 1; order--;)
    for (size_t i = order; i + 1 < count; ++i)
      terms[i] -= points[order] * terms[i + 1];
  return terms;
}

/// The functions for one type, which is f32, f64 or a vector of either.
class Functions {
public:
  Functions(Scalar like, bool hasLdexp)
      : like(like), hasLdexp(hasLdexp),
        wide(getElementTypeOrSelf(like.value).isF64()),
        integer(retyped(like.builder->getIntegerType(wide ? 64 : 32))),
        fraction(wide ? 52 : 23), bias(wide ? 1023 : 127) {}

  Scalar exp(Scalar x) const {
    double limit = (bias + fraction + 8) * ln2;
    auto [k, less] = splitExp(clamp(x, -limit, limit));
    if (hasLdexp) {
      ImplicitLocOpBuilder &builder = *like.builder;
      Scalar power =
          wide ? k.convert<arith::TruncIOp>(retyped(builder.getI32Type())) : k;
      // The dialect's own op takes no vector of powers.
      return {&builder, LLVM::CallIntrinsicOp::create(
                            builder, x.value.getType(),
                            builder.getStringAttr("llvm.ldexp"),
                            ValueRange{(less + number(1)).value, power.value})
                            .getResult(0)};
    }
    // Two factors reach the subnormal numbers and infinity.
    Scalar half = k.apply<arith::ShRSIOp>(k.constant(1));
    return (less + number(1)) * powerOfTwo(half) * powerOfTwo(k - half);
  }

  Scalar expm1(Scalar x) const {
    auto [k, less] =
        splitExp(clamp(x, -(fraction + 4) * ln2, (bias + 1.25) * ln2));
    Scalar half = powerOfTwo(k - k.constant(1));
    Scalar y = (half - number(0.5)).addProduct(half, less) * 2;
    return (abs(x) < number(std::ldexp(1, -fraction))).select(x, y);
  }

  Scalar tanh(Scalar x) const {
    Scalar t = expm1(clamp(abs(x), 0, 20) * 2);
    return (t / (t + number(2))).apply<math::CopySignOp>(x);
  }

  /// erf x = 1 - 2^(x q(x)), for a smooth q.
  Scalar erf(Scalar x) const {
    double limit = wide ? 6 : 4;
    Scalar size = (number(limit) < abs(x)).select(number(limit), abs(x));
    Scalar q = polynomial(
        size, [](Wide t) { return std::log2(std::erfc(t)) / t; }, 0, limit, 12,
        32);
    auto [k, whole] = nearest(size, q);
    Scalar r = (-whole).addProduct(size, q), scale = powerOfTwo(k);
    Scalar slope = polynomial(
        r, [](Wide t) { return std::expm1(t * ln2_v<Wide>) / t; }, -0.501,
        0.501, 6, 12);
    return (number(1) - scale)
        .addProduct(scale * r, slope, -1)
        .apply<math::CopySignOp>(x);
  }

  /// For x = 2^k m with m near 1, log m = 2 atanh((m - 1) / (m + 1)).
  Scalar log(Scalar x) const {
    Scalar zero = number(0), one = number(1);
    Scalar isTiny = x < number(std::ldexp(1, 1 - bias));
    Scalar offset = bits(isTiny.select(x * std::ldexp(1, fraction), x)) -
                    bits(number(1 / sqrt2));
    Scalar shift = offset.constant(fraction),
           exponent = offset.apply<arith::ShRSIOp>(shift);
    Scalar m = fromBits(offset - exponent.apply<arith::ShLIOp>(shift) +
                        bits(number(1 / sqrt2)));
    Scalar k = fromBits(exponent + bits(rounder())) - rounder() -
               isTiny.select(number(fraction), zero);
    Scalar f = m - one, s = f / (m + one), square = s * s;
    Scalar tail = polynomial(
        square,
        [](Wide t) {
          return 2 * (std::atanh(std::sqrt(t)) / std::sqrt(t) - 1) / t;
        },
        0, 0.0295, 3, 7);
    // 2s = f - s f, in which the rounding of s matters less.
    Scalar y = f.addProduct(s, f.addProduct(square, tail, -1), -1)
                   .addProduct(k, number(ln2));
    Scalar special = (x < zero).select(
        number(NAN), equal(x, zero).select(number(-INFINITY), x));
    return isPositiveAndFinite(x).select(y, special);
  }

  /// Corrects for the rounding of 1 + x.
  Scalar log1p(Scalar x) const {
    Scalar u = x + number(1), y = log(u);
    return isPositiveAndFinite(u).select(y + (x - (u - number(1))) / u, y);
  }

  /// The sine of x plus so many quarter turns, for x up to `maxAngle`.
  Scalar wave(Scalar x, int quarters) const {
    auto [k, whole] = nearest(x, number(2 / pi));
    Scalar r = x;
    for (double piece :
         wide ? std::array{0x1.921fb54442d18p0, 0x1.1a62633145c07p-54,
                           -0x1.f1976b7ed8fbcp-110}
              : std::array{0x1.921fb6p0, -0x1.777a5cp-25, -0x1.ee59dap-50})
      r = whole.apply<math::FmaOp>(number(-piece), r);
    Scalar square = r * r;
    Scalar sine =
        r * number(1).addProduct(
                square,
                polynomial(
                    square,
                    [](Wide t) {
                      return (std::sin(std::sqrt(t)) / std::sqrt(t) - 1) / t;
                    },
                    0, 0.63, 3, 6));
    Scalar cosine = number(1).addProduct(
        square, polynomial(
                    square,
                    [](Wide t) {
                      return -2 * std::pow(std::sin(std::sqrt(t) / 2), 2) / t;
                    },
                    0, 0.63, 4, 7));
    k = k + k.constant(quarters);
    Scalar y = hasBit(k, 1).select(cosine, sine);
    return hasBit(k, 2).select(-y, y);
  }
  static constexpr double maxAngle = 0x1p16;

  Scalar atan2(Scalar y, Scalar x) const {
    Scalar zero = number(0), one = number(1), isSteep = abs(x) < abs(y);
    Scalar top = isSteep.select(abs(x), abs(y)),
           bottom = isSteep.select(abs(y), abs(x));
    Scalar slope =
        equal(top, bottom)
            .select(equal(top, zero).select(zero, one), top / bottom);
    Scalar isFar = number(sqrt2 - 1) < slope;
    Scalar t = isFar.select((slope - one) / (slope + one), slope),
           square = t * t;
    Scalar angle = t.addProduct(
        t * square, polynomial(
                        square,
                        [](Wide s) {
                          return (std::atan(std::sqrt(s)) / std::sqrt(s) - 1) /
                                 s;
                        },
                        0, 0.172, 5, 11));
    angle = angle + isFar.select(number(pi / 4), zero);
    angle = isSteep.select(number(pi / 2) - angle, angle);
    return isSigned(x)
        .select(number(pi) - angle, angle)
        .apply<math::CopySignOp>(y);
  }

  /// Works in f64, and so serves only f32.
  Scalar pow(Scalar x, Scalar w) const {
    Type f64 = retyped(like.builder->getF64Type());
    Scalar size = abs(x).convert<arith::ExtFOp>(f64), one = number(1);
    Functions precise(size, hasLdexp);
    Scalar y = precise.exp(w.convert<arith::ExtFOp>(f64) * precise.log(size))
                   .convert<arith::TruncFOp>(like.value.getType());
    y = equal(abs(x), one).select(one, y);
    auto isWhole = [](Scalar v) { return equal(v, v.apply<math::FloorOp>()); };
    Scalar even = equal(x, one).select(
        one, isPositiveAndFinite(-x).select(number(NAN), y));
    Scalar whole = isWhole(w * 0.5).select(y, y.apply<math::CopySignOp>(x));
    y = isWhole(w).select(whole, even);
    return equal(w, number(0)).select(one, y);
  }

  bool isWide() const { return wide; }

private:
  Type retyped(Type scalar) const {
    auto vector = dyn_cast<VectorType>(like.value.getType());
    return vector ? vector.clone(scalar) : scalar;
  }
  Scalar number(double x) const { return like.constant(x); }
  Scalar bits(Scalar x) const { return x.convert<arith::BitcastOp>(integer); }
  Scalar fromBits(Scalar i) const {
    return i.convert<arith::BitcastOp>(like.value.getType());
  }
  static Scalar abs(Scalar x) { return x.apply<math::AbsFOp>(); }
  static Scalar equal(Scalar a, Scalar b) {
    return a.compare(Predicate::OEQ, b);
  }
  static Scalar hasBit(Scalar i, int bit) {
    return i.apply<arith::AndIOp>(i.constant(bit))
        .compare(arith::CmpIPredicate::ne, i.constant(0));
  }
  Scalar isSigned(Scalar x) const {
    return bits(x).compare(arith::CmpIPredicate::slt, bits(number(0)));
  }
  Scalar isPositiveAndFinite(Scalar x) const {
    return (number(0) < x).apply<arith::AndIOp>(x < number(INFINITY));
  }
  /// Keeps a NaN.
  Scalar clamp(Scalar x, double lo, double hi) const {
    x = (x < number(lo)).select(number(lo), x);
    return (number(hi) < x).select(number(hi), x);
  }

  /// Adding this leaves a small number's nearest integer in the lowest bits.
  Scalar rounder() const { return number(std::ldexp(1.5, fraction)); }
  /// The integer nearest to a product, as an integer and as a float.
  std::pair<Scalar, Scalar> nearest(Scalar a, Scalar b) const {
    Scalar sum = rounder().addProduct(a, b);
    return {bits(sum) - bits(rounder()), sum - rounder()};
  }
  Scalar powerOfTwo(Scalar k) const {
    return fromBits(
        (k + k.constant(bias)).apply<arith::ShLIOp>(k.constant(fraction)));
  }

  Scalar polynomial(Scalar x, Wide (*f)(Wide), Wide lo, Wide hi,
                    size_t narrowTerms, size_t wideTerms) const {
    std::vector<Wide> terms = fit(f, lo, hi, wide ? wideTerms : narrowTerms);
    // The even and the odd terms make two chains, since one long one would
    // leave the processor waiting.
    size_t chains = terms.size() > 5 ? 2 : 1;
    Scalar step = chains == 2 ? x * x : x;
    std::array<std::optional<Scalar>, 2> sums;
    for (size_t i = terms.size(); i--;) {
      std::optional<Scalar> &sum = sums[i % chains];
      sum = sum ? number(double(terms[i])).addProduct(*sum, step)
                : number(double(terms[i]));
    }
    return chains == 2 ? sums[0]->addProduct(*sums[1], x) : *sums[0];
  }

  /// The integer k and the small e for which exp x = 2^k (1 + e).
  std::pair<Scalar, Scalar> splitExp(Scalar x) const {
    // The products of the leading piece are exact.
    double leading = wide ? 0x1.62e42feep-1 : 0x1.62e4p-1;
    double trailing = wide ? 0x1.a39ef35793c76p-33 : ln2 - leading;
    auto [k, whole] = nearest(x, number(log2e));
    Scalar r = x.addProduct(whole, number(leading), -1)
                   .addProduct(whole, number(trailing), -1);
    Scalar tail = polynomial(
        r, [](Wide t) { return (std::expm1(t) - t) / (t * t); }, -0.347, 0.347,
        6, 10);
    return {k, r.addProduct(r * r, tail)};
  }

  Scalar like;
  bool hasLdexp, wide;
  Type integer;
  /// The bits of the fraction, and the exponent's bias.
  int fraction, bias;
};

/// Leaves the lanes whose angle is too large to libm, on a path of their own.
Scalar exceptLargeAngles(Operation *op, Scalar x, Scalar fast) {
  ImplicitLocOpBuilder &builder = *x.builder;
  Scalar isLarge = x.constant(Functions::maxAngle) < x.apply<math::AbsFOp>();
  Value any = isLarge.value;
  if (isa<VectorType>(any.getType()))
    any = vector::ReductionOp::create(builder, vector::CombiningKind::OR, any);
  any = LLVM::ExpectOp::create(builder, any,
                               arith::ConstantIntOp::create(builder, 0, 1));
  auto branch = scf::IfOp::create(builder, fast.value.getType(), any, true);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToEnd(branch.thenBlock());
  Scalar exact{&builder, builder.clone(*op)->getResult(0)};
  scf::YieldOp::create(builder, isLarge.select(exact, fast).value);
  builder.setInsertionPointToEnd(branch.elseBlock());
  scf::YieldOp::create(builder, fast.value);
  return {&builder, branch.getResult(0)};
}

/// Nothing for an op that LLVM or libm is to compute.
std::optional<Scalar> expand(ImplicitLocOpBuilder &builder, Operation *op,
                             bool hasLdexp) {
  Scalar x{&builder, op->getOperand(0)},
      last{&builder, op->getOperands().back()};
  Functions f(x, hasLdexp);
  if (f.isWide() && isa<math::PowFOp>(op))
    return std::nullopt;
  return llvm::TypeSwitch<Operation *, std::optional<Scalar>>(op)
      .Case([&](math::ExpOp) { return f.exp(x); })
      .Case([&](math::ExpM1Op) { return f.expm1(x); })
      .Case([&](math::TanhOp) { return f.tanh(x); })
      .Case([&](math::ErfOp) { return f.erf(x); })
      .Case([&](math::LogOp) { return f.log(x); })
      .Case([&](math::Log1pOp) { return f.log1p(x); })
      .Case([&](math::Atan2Op) { return f.atan2(x, last); })
      .Case([&](math::PowFOp) { return f.pow(x, last); })
      .Case([&](math::SinOp) { return exceptLargeAngles(op, x, f.wave(x, 0)); })
      .Case([&](math::CosOp) { return exceptLargeAngles(op, x, f.wave(x, 1)); })
      .Case([&](math::TanOp) {
        return exceptLargeAngles(op, x, f.wave(x, 0) / f.wave(x, 1));
      })
      .Default(std::nullopt);
}

} // namespace

void expandElementaryFunctions(ModuleOp kernel, const Cpu &cpu) {
  bool hasLdexp = llvm::is_contained(cpu.features, "avx512vl");
  kernel.walk([&](Operation *op) {
    if (!isa<math::MathDialect>(op->getDialect()))
      return;
    ImplicitLocOpBuilder builder(op->getLoc(), op);
    if (std::optional<Scalar> result = expand(builder, op, hasLdexp)) {
      op->getResult(0).replaceAllUsesWith(result->value);
      op->erase();
    }
  });
}

} // namespace hc
