// The Fourier transform along one axis, as Stockham's passes.
//
// Between passes the axis is two: m transforms of length l are done, and
// transform i is that of the inputs i, i + m, i + 2m and so on. A pass of radix
// r joins r of them, with w(n) the n-th root of unity:
//
//   v[i, k l + j] = sum over q of w(r)^(k q) w(r l)^(j q) u[q m / r + i, j]
//
// The first pass has no j and the last no i, so nothing is left to reorder.

#include "lib/Algebra/Radices.h"
#include "lib/Conversion/Conversion.h"
#include "lib/Conversion/Stages.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

#include <numbers>

namespace hc {
namespace {

/// A sum of multiples of values. With no value it is zero, which lets real
/// inputs and simple roots cost nothing.
struct Real {
  std::optional<Scalar> value;

  Real plus(double factor, Real other) const {
    constexpr double rounding = 1e-14;
    if (!other.value || std::abs(factor) < rounding)
      return *this;
    Scalar x = *other.value;
    if (std::abs(factor - 1) < rounding)
      return {value ? *value + x : x};
    if (std::abs(factor + 1) < rounding)
      return {value ? *value - x : -x};
    return {value ? value->addProduct(x, x.constant(factor)) : x * factor};
  }
};

struct Complex {
  Real x, y;

  Complex plus(std::complex<double> factor, Complex u) const {
    return {x.plus(factor.real(), u.x).plus(-factor.imag(), u.y),
            y.plus(factor.real(), u.y).plus(factor.imag(), u.x)};
  }
};

using Complexes = SmallVector<Complex, 8>;

/// Straight-line code for a short transform.
class Butterfly {
public:
  /// `turn` is 2 pi with the sign of the exponent.
  explicit Butterfly(double turn) : turn(turn) {}

  Complexes operator()(const Complexes &u) const {
    size_t n = u.size(), radix = n > 4 && n % 4 == 0 ? 4 : 2;
    while (radix < n && n % radix)
      ++radix;
    if (n == 2)
      return {u[0].plus(1, u[1]), u[0].plus(-1, u[1])};
    return radix < n ? composite(u, radix) : odd(u);
  }

private:
  std::complex<double> root(size_t power, size_t n) const {
    return std::polar(1.0, turn * double(power % n) / double(n));
  }

  Complexes composite(const Complexes &u, size_t radix) const {
    size_t n = u.size(), length = n / radix;
    std::vector<Complexes> columns(length);
    for (size_t q = 0; q < radix; ++q) {
      Complexes comb;
      for (size_t i = q; i < n; i += radix)
        comb.push_back(u[i]);
      for (auto [j, value] : llvm::enumerate((*this)(comb)))
        columns[j].push_back(Complex().plus(root(j * q, n), value));
    }
    Complexes v(n);
    for (auto [j, column] : llvm::enumerate(columns))
      for (auto [k, value] : llvm::enumerate((*this)(column)))
        v[k * length + j] = value;
    return v;
  }

  /// Inputs q and n - q meet conjugate roots, and so do outputs k and n - k.
  Complexes odd(const Complexes &u) const {
    size_t n = u.size();
    Complexes even(n / 2 + 1, u[0]), uneven(even.size()), v(n);
    for (size_t q = 1; 2 * q < n; ++q) {
      Complex sum = u[q].plus(1, u[n - q]),
              difference = u[q].plus(-1, u[n - q]);
      for (size_t k = 0; 2 * k < n; ++k) {
        even[k] = even[k].plus(root(k * q, n).real(), sum);
        uneven[k] = uneven[k].plus(root(k * q, n).imag(), difference);
      }
    }
    for (size_t k = 0; 2 * k < n; ++k) {
      v[k] = even[k].plus({0, 1}, uneven[k]);
      v[(n - k) % n] = even[k].plus({0, -1}, uneven[k]);
    }
    return v;
  }

  double turn;
};

/// How many of the first elements along `axis` are read, as far as slices tell.
int64_t neededLength(Value tensor, int64_t axis) {
  int64_t length = 1;
  for (Operation *user : tensor.getUsers()) {
    auto op = dyn_cast<SliceOp>(user);
    if (!op)
      return shapeOf(tensor)[axis];
    Slice slice = Options(op).slice();
    if (slice.axis != axis)
      return shapeOf(tensor)[axis];
    length = std::max(length, slice.start + (slice.size - 1) * slice.step + 1);
  }
  return length;
}

class Transform {
public:
  Transform(LinalgBuilder &builder, FftOp op)
      : builder(builder), shape(shapeOf(op)), axis(Options(op).axes()[0]),
        scalar(Element::of(op).scalar),
        turn((Options(op).isInverse() ? 2 : -2) * std::numbers::pi),
        scale(Options(op).fourierScale(shape[axis])),
        needed(neededLength(op, axis)), rest(shape[axis]) {}

  Planes build(Planes planes) {
    for (int64_t radix : chooseRadices(rest)) {
      rest /= radix;
      planes = join(butterflies(planes, radix));
      done *= radix;
    }
    return planes;
  }

private:
  /// The axis j of the pass's result, which comes after i if there is one.
  int64_t doneAxis() const { return axis + (rest > 1); }

  /// w(r l)^(j q) at (q, j), which depends on no input.
  Planes twiddles(int64_t radix) {
    return builder.map({radix, done}, {}, [&](ArrayRef<Scalar>) {
      Scalar angle = convertScalar(builder.loopIndex(0) * builder.loopIndex(1),
                                   builder.getF64Type()) *
                     (turn / double(radix * done));
      return Scalars{angle.apply<math::CosOp>().resize(scalar),
                     angle.apply<math::SinOp>().resize(scalar)};
    });
  }

  /// The two planes for each k in turn.
  Planes butterflies(const Planes &u, int64_t radix) {
    Ints sizes(shape);
    sizes[axis] = done;
    if (rest > 1)
      sizes.insert(sizes.begin() + axis, rest);
    Subscripts index = builder.dims(sizes.size());
    AffineExpr j = index[doneAxis()],
               i = rest > 1 ? index[axis] : builder.getAffineConstantExpr(0);
    index.erase(index.begin() + axis, index.begin() + doneAxis());
    if (done > 1)
      index.insert(index.begin() + axis + 1, j);

    Planes table = done > 1 ? twiddles(radix) : Planes();
    SmallVector<Access> inputs;
    for (int64_t q = 0; q < radix; ++q) {
      // Linalg takes a bare loop for the whole axis. The last term is zero.
      index[axis] = q ? i + q * rest : i + i.floorDiv(rest);
      inputs.append(builder.read(u, index));
      inputs.append(builder.read(table, {builder.getAffineConstantExpr(q), j}));
    }
    auto body = [&](ArrayRef<Scalar> values) {
      Complexes terms;
      for (; !values.empty();
           values = values.drop_front(u.size() + table.size()))
        terms.push_back(
            term(values.take_front(u.size()),
                 values.slice(u.size(), terms.empty() ? 0 : table.size())));
      Scalars results;
      for (Complex v : Butterfly(turn)(terms))
        for (Real part : {v.x, v.y})
          results.push_back(
              part.value.value_or(Scalar{&builder, builder.scalar(scalar, 0)}));
      return results;
    };
    return builder.mark(builder.map(sizes, inputs, body), stage::butterfly);
  }

  /// The first pass scales, before any sum can overflow.
  Complex term(ArrayRef<Scalar> u, ArrayRef<Scalar> twiddle) const {
    if (!twiddle.empty())
      return {{(u[0] * twiddle[0]).addProduct(u[1], twiddle[1], -1)},
              {(u[0] * twiddle[1]).addProduct(u[1], twiddle[0])}};
    return Complex().plus(done == 1 ? scale : 1,
                          {{u[0]}, u.size() == 2 ? Real{u[1]} : Real()});
  }

  /// The last pass leaves out the pieces that nothing reads.
  Planes join(ArrayRef<Value> outputs) {
    if (rest == 1)
      outputs = outputs.take_front(2 * ceilDiv(needed, done));
    Planes joined;
    for (size_t part = 0; part < 2; ++part) {
      Planes pieces;
      for (size_t i = part; i < outputs.size(); i += 2)
        pieces.push_back(outputs[i]);
      joined.push_back(tensor::ConcatOp::create(builder, doneAxis(), pieces));
    }
    return builder.mark(builder.map(joined), stage::pass);
  }

  LinalgBuilder &builder;
  ArrayRef<int64_t> shape;
  int64_t axis;
  Type scalar;
  double turn, scale;
  int64_t needed;
  /// The m that the pass leaves, and the l that it finds.
  int64_t rest, done = 1;
};

} // namespace

Planes convertFourier(LinalgBuilder &builder, Operation *op,
                      ArrayRef<Planes> operands) {
  auto fft = dyn_cast<FftOp>(op);
  return fft ? Transform(builder, fft).build(operands[0]) : Planes();
}

} // namespace hc
