// Gathers, frames and their transposes.

#include "lib/Conversion/Reduction.h"
#include "lib/Conversion/Stages.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

namespace hc {
namespace {

/// Every result lies inside an axis of `size`.
Value confine(LinalgBuilder &builder, Value index, int64_t size) {
  return builder.map(index, [&](ArrayRef<Scalar> values) {
    Scalar i = values[0];
    if (!llvm::isInt<32>(size))
      i = convertScalar(i, builder.getI64Type());
    Scalar zero = i.constant(0), length = i.constant(double(size));
    Scalar isNegative = i.compare(arith::CmpIPredicate::slt, zero);
    return Scalars{(i + isNegative.select(length, zero))
                       .apply<arith::MaxSIOp>(zero)
                       .apply<arith::MinSIOp>(i.constant(double(size - 1)))};
  })[0];
}

/// The source is an operand too, so that the generic shows all that it reads.
Planes gather(LinalgBuilder &builder, GatherOp op, const Planes &source,
              Value index) {
  ArrayRef<int64_t> shape = shapeOf(op);
  int64_t axis = Options(op).axis();
  Subscripts line = builder.broadcast(source[0], shape).index;
  line[axis] = builder.getAffineConstantExpr(0);
  SmallVector<Access> inputs = builder.read(source, line);
  inputs.push_back(builder.broadcast(
      confine(builder, index, shapeOf(source[0])[axis]), shape));
  Planes picked = builder.map(shape, inputs, [&](ArrayRef<Scalar> values) {
    Type type = builder.getIndexType();
    SmallVector<Value> place;
    for (auto [loop, expr] : llvm::enumerate(line))
      place.push_back(isa<AffineDimExpr>(expr)
                          ? linalg::IndexOp::create(builder, loop)
                          : builder.scalar(type, 0));
    place[axis] = values.back().convert<arith::IndexCastOp>(type).value;
    return llvm::map_to_vector<4>(source, [&](Value plane) {
      return Scalar{&builder, tensor::ExtractOp::create(builder, plane, place)};
    });
  });
  return builder.mark(picked, stage::gather, axis);
}

Planes scatterAdd(LinalgBuilder &builder, ScatterAddOp op, const Planes &terms,
                  Value index) {
  int64_t axis = Options(op).axis();
  Ints shape(shapeOf(op));
  int64_t size = std::exchange(
      shape[axis], std::max(shapeOf(terms[0])[axis], shapeOf(index)[axis]));
  Subscripts result = builder.dims(shape.size());
  result[axis] = builder.getAffineDimExpr(shape.size());
  SmallVector<Access> inputs =
      builder.read(terms, builder.broadcast(terms[0], shape).index);
  inputs.push_back(builder.broadcast(confine(builder, index, size), shape));
  Planes zeros(terms.size(),
               builder.filled(shapeOf(op), Element::of(op).scalar, 0));
  Planes sums = builder.generic(
      shape.size() + 1, inputs, zeros, result, [&](ArrayRef<Scalar> values) {
        Scalar isHere =
            convertScalar(values[terms.size()], builder.getI64Type())
                .compare(arith::CmpIPredicate::eq,
                         builder.loopIndex(int64_t(shape.size())));
        Scalars next;
        for (auto [sum, x] : llvm::zip(values.take_back(terms.size()), values))
          next.push_back(isHere.select(sum + x, sum));
        return next;
      });
  return builder.mark(sums, stage::scatterAdd, axis);
}

/// A scatter that is only added to a tensor starts from that, in place of
/// zeros.
Planes scatterOnto(LinalgBuilder &builder, AddOp op,
                   ArrayRef<Planes> operands) {
  if (!llvm::all_equal({typeOf(op), typeOf(op.getLhs()), typeOf(op.getRhs())}))
    return {};
  for (auto [i, operand] : llvm::enumerate(op.getOperands()))
    if (operand.getDefiningOp<ScatterAddOp>() && operand.hasOneUse()) {
      auto copy = cast<linalg::GenericOp>(
          builder.clone(*operands[i][0].getDefiningOp()));
      copy.getOutputsMutable().assign(operands[1 - i]);
      return copy.getResults();
    }
  return {};
}

Planes frames(LinalgBuilder &builder, FramesOp op, const Planes &input) {
  Subscripts index = builder.dims(shapeOf(op).size());
  AffineExpr within = index.pop_back_val(), &frame = index[Options(op).axis()];
  frame = frame * Options(op).integer("step", 1, 1) + within;
  return builder.map(shapeOf(op), builder.read(input, index));
}

/// With the frames and the result cut into hops of a step each, hop h of the
/// result is the sum over d of hop d of frame h - d.
Planes overlapAdd(LinalgBuilder &builder, OverlapAddOp op,
                  const Planes &input) {
  int64_t axis = Options(op).axis(), size = shapeOf(op)[axis];
  int64_t step = std::min(Options(op).integer("step", 1, 1), size);
  ArrayRef<int64_t> from = shapeOf(input[0]);
  size_t rank = from.size();
  int64_t depth = ceilDiv(from.back(), step);
  Ints shape(from), before(rank, 0), after(rank, 0);
  shape[axis] = ceilDiv(size, step);
  shape.back() = step;
  before[axis] = depth - 1;
  after[axis] = shape[axis] - from[axis];
  after.back() = depth * step - from.back();

  Subscripts result = builder.dims(rank), index = result;
  AffineExpr later = builder.getAffineDimExpr(rank);
  index[axis] = index[axis] + later;
  index.back() = index.back() + (depth - 1 - later) * step;
  Reduction sum{false, builder.pad(input, before, after),
                index, result,
                shape, rank + 1,
                depth, {{builder.empty(depth, builder.getI1Type()), {later}}}};
  Planes hops = finishSums(builder, op, sum.build(builder), {}, {});
  result.back() = result[axis] % step;
  result[axis] = result[axis].floorDiv(step);
  return builder.map(shapeOf(op), builder.read(hops, result));
}

} // namespace

Planes convertIndexing(LinalgBuilder &builder, Operation *op,
                       ArrayRef<Planes> operands) {
  return llvm::TypeSwitch<Operation *, Planes>(op)
      .Case([&](GatherOp op) {
        return gather(builder, op, operands[0], operands[1][0]);
      })
      .Case([&](ScatterAddOp op) {
        return scatterAdd(builder, op, operands[0], operands[1][0]);
      })
      .Case([&](AddOp op) { return scatterOnto(builder, op, operands); })
      .Case([&](FramesOp op) { return frames(builder, op, operands[0]); })
      .Case(
          [&](OverlapAddOp op) { return overlapAdd(builder, op, operands[0]); })
      .Default(Planes());
}

} // namespace hc
