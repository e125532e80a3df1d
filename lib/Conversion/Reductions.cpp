// Sums, means and pools.

#include "lib/Conversion/Conversion.h"
#include "lib/Conversion/Stages.h"

namespace hc {
namespace {

/// Longer sums accumulate in f64, so that their error does not grow with them.
constexpr int64_t maxNarrowSum = 256;

/// A reduction of `planes` at `index` into a tensor of `shape` at `result`.
struct Reduction {
  bool isMax;
  Planes planes;
  Subscripts index, result;
  Ints shape;
  size_t loops;
  int64_t terms;
  /// Gives the loops over a window their extents. It is never read.
  SmallVector<Access> extents;
  /// An element counts only where all of these are true.
  SmallVector<Access> masks;

  double identity() const {
    return isMax ? -std::numeric_limits<double>::infinity() : 0;
  }

  Scalar combine(Scalar sum, Scalar x) const {
    if (!isMax)
      return sum + x.resize(sum.value.getType());
    return x.compare(arith::CmpFPredicate::UNO, x)
        .select(x, (sum < x).select(x, sum));
  }

  Planes build(LinalgBuilder &builder) const {
    Type scalar = Element::of(planes[0]).scalar;
    if (!isMax && scalar.isF32() && terms > maxNarrowSum)
      scalar = builder.getF64Type();
    SmallVector<Access> inputs = builder.read(planes, index);
    llvm::append_range(inputs, llvm::concat<const Access>(masks, extents));
    Planes sums(planes.size(), builder.filled(shape, scalar, identity()));
    return builder.generic(
        loops, inputs, sums, result, [&](ArrayRef<Scalar> values) {
          Scalars next;
          for (auto [x, sum] :
               llvm::zip(values, values.take_back(sums.size()))) {
            next.push_back(combine(sum, x));
            for (Scalar mask : values.slice(planes.size(), masks.size()))
              next.back() = mask.select(next.back(), sum);
          }
          return next;
        });
  }
};

/// Divides by `counts`, if there are any, and returns to the op's type.
Planes finishSums(LinalgBuilder &builder, Operation *op, const Planes &sums,
                  ArrayRef<int64_t> countShape, ArrayRef<double> counts) {
  Type scalar = Element::of(op->getResult(0)).scalar;
  ArrayRef<int64_t> shape = shapeOf(sums[0]);
  SmallVector<Access> inputs = builder.read(sums, builder.dims(shape.size()));
  if (!counts.empty())
    inputs.push_back(builder.broadcast(
        builder.floats(countShape, Element::of(sums[0]).scalar, counts),
        shape));
  return builder.map(shape, inputs, [&](ArrayRef<Scalar> values) {
    return llvm::map_to_vector<4>(
        values.take_front(sums.size()), [&](Scalar x) {
          return (counts.empty() ? x : x / values.back()).resize(scalar);
        });
  });
}

Planes convertSum(LinalgBuilder &builder, Operation *op, const Planes &input) {
  Options options(op);
  Ints axes = options.axes();
  ArrayRef<int64_t> shape = shapeOf(input[0]);
  Reduction sum{false,
                input,
                builder.dims(shape.size()),
                {},
                Ints(shapeOf(op->getResult(0))),
                shape.size(),
                1};
  for (auto [axis, size] : llvm::enumerate(shape)) {
    if (!llvm::is_contained(axes, int64_t(axis))) {
      sum.result.push_back(sum.index[axis]);
      continue;
    }
    sum.terms *= size;
    if (options.flag("keep"))
      sum.result.push_back(builder.getAffineConstantExpr(0));
  }
  SmallVector<double> counts(isa<MeanOp>(op), double(sum.terms));
  return finishSums(builder, op, sum.build(builder), {}, counts);
}

/// Loops over the result and then over a window. The caller completes `index`.
Reduction windowReduction(LinalgBuilder &builder, Operation *op,
                          ArrayRef<int64_t> taps) {
  Reduction pool{isa<MaxPoolOp, AdaptiveMaxPoolOp>(op)};
  pool.shape = Ints(shapeOf(op->getResult(0)));
  pool.loops = pool.shape.size() + taps.size();
  pool.terms = ShapedType::getNumElements(taps);
  pool.result = builder.dims(pool.shape.size());
  pool.index = builder.dims(2);
  Subscripts loops = builder.dims(pool.loops);
  pool.extents = {{builder.empty(taps, builder.getI1Type()),
                   Subscripts(ArrayRef(loops).take_back(taps.size()))}};
  return pool;
}

Planes convertPool(LinalgBuilder &builder, Operation *op, const Planes &input) {
  SmallVector<Axis> axes = Options(op).window();
  Reduction pool = windowReduction(
      builder, op, llvm::map_to_vector(axes, [](Axis a) { return a.taps; }));
  pool.planes = padImage(builder, input, axes, pool.identity());
  for (auto [i, axis] : llvm::enumerate(axes))
    pool.index.push_back(pool.result[2 + i] * axis.stride +
                         pool.extents[0].index[i]);
  Planes sums = builder.mark(pool.build(builder), stage::window);
  if (isFusiblePool(axes))
    sums[0].getDefiningOp()->setAttr(
        poolAttr,
        builder.getDenseI64ArrayAttr(shapeOf(pool.extents[0].tensor)));
  return pool.isMax ? sums
                    : finishSums(builder, op, sums, {}, double(pool.terms));
}

/// Every window is as long as the longest, and masks cut the others short.
Planes convertAdaptivePool(LinalgBuilder &builder, Operation *op,
                           const Planes &input) {
  ArrayRef<int64_t> from = shapeOf(input[0]).drop_front(2);
  ArrayRef<int64_t> to = shapeOf(op->getResult(0)).drop_front(2);
  SmallVector<Ints> lengths(from.size());
  SmallVector<Axis> axes;
  Ints taps;
  SmallVector<double> counts = {1};
  for (auto [m, n, length] : llvm::zip(from, to, lengths)) {
    for (int64_t o = 0; o < n; ++o)
      length.push_back(ceilDiv((o + 1) * m, n) - o * m / n);
    taps.push_back(*llvm::max_element(length));
    axes.push_back({.size = m, .after = taps.back() - length.back()});
    for (double count : std::exchange(counts, {}))
      for (int64_t factor : length)
        counts.push_back(count * double(factor));
  }

  Reduction pool = windowReduction(builder, op, taps);
  pool.planes = padImage(builder, input, axes);
  for (auto [i, length] : llvm::enumerate(lengths)) {
    AffineExpr output = pool.result[2 + i], tap = pool.extents[0].index[i];
    pool.index.push_back((output * from[i]).floorDiv(to[i]) + tap);
    if (llvm::all_equal(length))
      continue;
    SmallVector<bool> inside;
    for (int64_t end : length)
      for (int64_t k = 0; k < taps[i]; ++k)
        inside.push_back(k < end);
    pool.masks.push_back(
        {builder.booleans({to[i], taps[i]}, inside), {output, tap}});
  }
  Planes sums = builder.mark(pool.build(builder), stage::window);
  return pool.isMax ? sums : finishSums(builder, op, sums, to, counts);
}

} // namespace

Planes padImage(LinalgBuilder &builder, const Planes &image,
                ArrayRef<Axis> axes, double number) {
  Ints before(2, 0), after(2, 0);
  for (const Axis &axis : axes) {
    before.push_back(axis.before);
    after.push_back(axis.after);
  }
  return builder.pad(image, before, after, number);
}

Planes convertReduction(LinalgBuilder &builder, Operation *op,
                        ArrayRef<Planes> operands) {
  if (isa<SumOp, MeanOp>(op))
    return convertSum(builder, op, operands[0]);
  if (isa<AvgPoolOp, MaxPoolOp>(op))
    return convertPool(builder, op, operands[0]);
  if (isa<AdaptiveAvgPoolOp, AdaptiveMaxPoolOp>(op))
    return convertAdaptivePool(builder, op, operands[0]);
  return {};
}

} // namespace hc
