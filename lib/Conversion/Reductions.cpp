// Sums, means and maxima.

#include "lib/Conversion/Reduction.h"
#include "lib/Schedule/Axis.h"
#include "lib/Transforms/Layer.h"

namespace hc {

Planes Reduction::build(LinalgBuilder &builder) const {
  Type scalar = Element::of(planes[0]).scalar;
  if (!isMax && scalar.isF32() && terms > maxNarrowSum)
    scalar = builder.getF64Type();
  SmallVector<Access> inputs = builder.read(planes, index);
  llvm::append_range(inputs,
                     llvm::concat<const Access>(payloads, masks, extents));
  Planes sums(planes.size(), builder.filled(shape, scalar, identity()));
  if (!payloads.empty())
    sums.append(payloads.size(), builder.filled(shape, scalar, 0));
  return builder.generic(
      loops, inputs, sums, result, [&](ArrayRef<Scalar> values) {
        ArrayRef<Scalar> before = values.take_back(sums.size());
        Scalars next;
        for (auto [i, sum] : llvm::enumerate(before)) {
          size_t key =
              i < planes.size() ? i : (i - planes.size()) % planes.size();
          Scalar x = values[key];
          // Two selections make a maximum instruction and a mask.
          next.push_back(
              isMax ? x.compare(arith::CmpFPredicate::UNO, x)
                          .select(values[i],
                                  (before[key] < x).select(values[i], sum))
                    : sum + x.resize(sum.value.getType()));
          for (Scalar mask : values.slice(sums.size(), masks.size()))
            next.back() = mask.select(next.back(), sum);
        }
        return next;
      });
}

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

Planes convertReduction(LinalgBuilder &builder, Operation *op,
                        ArrayRef<Planes> operands) {
  if (!isa<SumOp, MeanOp, MaxOp>(op))
    return {};
  const Planes &input = operands[0];
  Options options(op);
  Ints axes = options.axes();
  ArrayRef<int64_t> shape = shapeOf(input[0]);
  Reduction sum{isa<MaxOp>(op),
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

/// The most terms of a first stage. Each of its results costs a joining of
/// lanes if the terms are contiguous, so a CPU wants no more of them than its
/// threads need.
static int64_t longestStage(Operation *op, ArrayRef<int64_t> axes) {
  constexpr int64_t enoughResults = 512;
  RankedTensorType type = typeOf(op->getOperand(0));
  if (!llvm::is_contained(axes, type.getRank() - 1) ||
      op->getParentOfType<ModuleOp>()->hasAttr(gathersAttr))
    return maxNarrowSum;
  return std::clamp(type.getNumElements() / enoughResults, maxNarrowSum,
                    maxSumInLanes);
}

// The first stage takes the innermost terms, and leaves many results for the
// threads to share.
Term stageReduction(ImplicitLocOpBuilder &builder, Operation *op) {
  constexpr int64_t leastStage = 16;
  if (!isa<SumOp, MeanOp, MaxOp>(op))
    return {};
  Term input{&builder, op->getOperand(0)};
  Ints axes = Options(op).axes(), inner, shape(input.shape());
  llvm::sort(axes);
  llvm::erase_if(axes, [&](int64_t axis) { return shape[axis] == 1; });
  int64_t terms = 1, most = longestStage(op, axes);
  while (!axes.empty() && terms * shape[axes.back()] <= most) {
    terms *= shape[axes.back()];
    inner.push_back(axes.pop_back_val());
  }
  // A maximum is exact, and needs stages only to have work for the threads.
  if (axes.empty() ||
      (isa<MaxOp>(op) &&
       typeOf(op->getResult(0)).getNumElements() >= maxNarrowSum))
    return {};
  double scale = 1;
  if (terms < most / leastStage) {
    int64_t axis = axes.back(), factor = most / terms;
    while (shape[axis] % factor)
      --factor;
    // Zeros make up for the lack of a factor.
    if (terms == 1 && factor < most / 4 && !isa<MaxOp>(op)) {
      int64_t size = shape[axis],
              stages = ceilDiv(size, most / leastStage * leastStage);
      factor = roundUp(ceilDiv(size, stages), leastStage);
      shape[axis] = stages * factor;
      input = input.pad(axis, 0, shape[axis] - size);
      scale = isa<MeanOp>(op) ? double(shape[axis]) / double(size) : 1;
    }
    if (factor * terms < leastStage) {
      if (axes.size() == 1)
        return {};
      inner.push_back(axes.pop_back_val());
    } else if (factor > 1) {
      shape[axis] /= factor;
      shape.insert(shape.begin() + axis + 1, factor);
      for (int64_t &later : inner)
        ++later;
      inner.push_back(axis + 1);
    }
  }
  Term result = input.reshape(shape);
  for (const Ints &stage : {inner, axes}) {
    auto copy = cast<GraphOp>(builder.clone(*op));
    copy->setOperand(0, result.value);
    copy->setAttr("axes", builder.getI64ArrayAttr(stage));
    copy->setAttr("keep", builder.getBoolAttr(true));
    updateType(copy);
    result.value = copy->getResult(0);
  }
  return result.reshape(shapeOf(op->getResult(0))) * scale;
}

} // namespace hc
