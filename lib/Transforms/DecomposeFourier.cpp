// Writes every Fourier transform with `hc.fft` along one axis, of a length that
// has only small factors.

#include "lib/Algebra/Radices.h"
#include "lib/Schedule/Axis.h"
#include "lib/Transforms/Decompose.h"

#include <numbers>

namespace hc {
namespace {

/// 0, 1, 2 and so on in f64, shaped to broadcast along `axis` of `u`.
Term positions(Term u, int64_t axis, int64_t count) {
  Ints shape(u.rank() - axis, 1);
  shape[0] = count;
  return Term::create<IotaOp>(
      *u.builder, {},
      {{"shape", shape}, {"axis", 0}, {"type", u.builder->getF64Type()}});
}

/// exp(sign i pi k^2 / n).
Term chirp(Term k, int64_t n, double sign) {
  Term square = k * k, period = k.constant(2 * double(n));
  Term angle = (square - (square / period).apply<FloorOp>() * period) *
               (sign * std::numbers::pi / double(n));
  return angle.apply<CosOp>().join(angle.apply<SinOp>(), {Algebra::Complex});
}

/// As 2jk = j^2 + k^2 - (k - j)^2, a transform is a convolution with a chirp,
/// between two products with its conjugate. The convolution is cyclic, and long
/// enough not to wrap.
Term bluestein(Term u, int64_t axis, FftOp op) {
  Options options(op);
  int64_t n = u.shape()[axis], length = smoothLength(2 * n - 1);
  double sign = options.flag("inverse") ? 1 : -1;
  Type scalar = u.element().scalar;
  Term factor = chirp(positions(u, axis, n), n, sign).cast(scalar);
  Term k = positions(u, axis, length);
  Term distance = k.apply<MinimumOp>(k.constant(double(length)) - k);
  Term filter = chirp(distance, n, -sign).apply<FftOp>({}, Given("axes", 0)) *
                (options.fourierScale(n) / double(length));
  Term spectrum = (u * factor)
                      .pad(axis, 0, length - n)
                      .apply<FftOp>({}, Given("axes", axis));
  return (spectrum * filter.cast(scalar))
             .apply<FftOp>(
                 {}, {{"axes", axis}, {"inverse", true}, {"norm", "forward"}})
             .slice(axis, 0, n) *
         factor;
}

/// Down the columns of a large matrix, every pass would go through memory.
/// Strips of them stay in the cache.
Term bluesteinInStrips(Term u, int64_t axis, FftOp op) {
  constexpr int64_t width = 16, cachedElements = 1 << 17;
  int64_t last = u.rank() - 1, columns = u.shape().back(),
          strips = ceilDiv(columns, width);
  if (axis + 1 != last || strips < 8 ||
      u.shape()[axis] * columns < cachedElements)
    return bluestein(u, axis, op);
  Term padded = u.pad(last, 0, strips * width - columns);
  Ints shape(u.shape().drop_back()), order = axesBetween(0, last + 2);
  shape.append({strips, width});
  std::swap(order[axis], order[last]);
  return bluestein(padded.reshape(shape).transpose(order), last, op)
      .transpose(order)
      .reshape(padded.shape())
      .slice(last, 0, columns);
}

Term alongEach(Term u, ArrayRef<int64_t> axes, Operation *op) {
  for (int64_t axis : axes)
    u = u.apply<FftOp>({}, {{"axes", axis},
                            {"inverse", Options(op).isInverse()},
                            {"norm", op->getAttr("norm")}});
  return u;
}

/// The missing half of the spectrum adds the conjugate of the given half. So
/// each frequency that has a mirror image counts twice, in the real part.
Term fromHalf(Term half, int64_t axis, IrfftOp op) {
  int64_t n = shapeOf(op)[axis], count = half.shape()[axis];
  Term k = positions(half, axis, count), one = k.constant(1);
  Term isAlone = (k * (k * 2 + double(-n))).compare("eq", k.constant(0));
  Term weight = isAlone.select(one, k.constant(2)).cast(half.element().scalar);
  return alongEach((half * weight).pad(axis, 0, n - count), axis, op).part(0);
}

/// For an even n = 2m, neighbouring results are the two parts of a transform of
/// length m. With a = u[k] and b = conj u[m - k], its input is a + b + i exp(2
/// pi i k / n) (a - b).
Term fromHalfInPairs(Term half, int64_t axis, IrfftOp op) {
  int64_t n = shapeOf(op)[axis], m = n / 2;
  Term k = positions(half, axis, m), angle = k * (std::numbers::pi / double(m));
  Term turn =
      (-angle.apply<SinOp>()).join(angle.apply<CosOp>(), {Algebra::Complex});
  // The first and the last frequency are taken to be real.
  auto from = [isEnd = k.compare("eq", k.constant(0))](Term u) {
    return isEnd.select(u.part(0), u);
  };
  Term a = from(half.slice(axis, 0, m)),
       b = from(half.slice(axis, 1, m).flip(axis)).apply<ConjOp>();
  Term pairs =
      ((a + b + turn.cast(half.element().scalar) * (a - b)) *
       Options(op).fourierScale(n))
          .apply<FftOp>(
              {}, {{"axes", axis}, {"inverse", true}, {"norm", "forward"}});
  Ints apart(pairs.shape());
  apart.insert(apart.begin() + axis + 1, 1);
  return pairs.reshape(apart)
      .apply<ConcatPartsOp>({}, Given("axis", axis + 1))
      .reshape(shapeOf(op));
}

} // namespace

Term decomposeFourier(ImplicitLocOpBuilder &builder, Operation *op) {
  Term u{&builder, op->getOperand(0)};
  Ints axes = Options(op).axes();
  int64_t last = axes.pop_back_val();
  if (auto inverse = dyn_cast<IrfftOp>(op)) {
    constexpr int64_t leastPaired = 64;
    int64_t n = shapeOf(inverse)[last];
    return (n % 2 || n < leastPaired ? fromHalf : fromHalfInPairs)(
        alongEach(u, axes, op), last, inverse);
  }
  if (isa<RfftOp>(op) || !axes.empty())
    return alongEach(
        alongEach(u, last, op).slice(last, 0, shapeOf(op->getResult(0))[last]),
        axes, op);
  return isSmooth(u.shape()[last])
             ? Term()
             : bluesteinInStrips(u, last, cast<FftOp>(op));
}

} // namespace hc
