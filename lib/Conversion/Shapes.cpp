// Ops that move elements without computing.

#include "lib/Conversion/Conversion.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

namespace hc {
namespace {

/// Each run of axes that holds the same elements on both sides is flattened and
/// cut up apart from the others, which keeps the indices simple.
Planes reshape(LinalgBuilder &builder, ReshapeOp op, const Planes &input) {
  ArrayRef<int64_t> from = shapeOf(op.getInput()), to = shapeOf(op);
  AffineExpr zero = builder.getAffineConstantExpr(0);
  Subscripts index(from.size(), zero);
  for (size_t i = 0, j = 0; i < from.size(); ++i) {
    size_t first = i;
    AffineExpr position = zero;
    int64_t taken = from[i];
    for (int64_t given = 1; given != taken;) {
      if (given > taken) {
        taken *= from[++i];
      } else if (int64_t size = to[j++]; size > 1) {
        position = position * size + builder.getAffineDimExpr(j - 1);
        given *= size;
      }
    }
    for (size_t axis = first; axis <= i; ++axis) {
      AffineExpr quotient = position.floorDiv(taken /= from[axis]);
      index[axis] = axis == first ? quotient : quotient % from[axis];
    }
  }
  return builder.map(to, builder.read(input, index));
}

Planes flip(LinalgBuilder &builder, FlipOp op, const Planes &input) {
  Subscripts index = builder.dims(shapeOf(op).size());
  for (int64_t axis : Options(op).axes())
    index[axis] = shapeOf(op)[axis] - 1 - index[axis];
  return builder.map(shapeOf(op), builder.read(input, index));
}

Planes transpose(LinalgBuilder &builder, TransposeOp op, const Planes &input) {
  Subscripts index(shapeOf(op).size());
  for (auto [loop, axis] : llvm::enumerate(Options(op).axes()))
    index[axis] = builder.getAffineDimExpr(loop);
  return builder.map(shapeOf(op), builder.read(input, index));
}

Planes slice(LinalgBuilder &builder, SliceOp op, const Planes &input) {
  Slice slice = Options(op).slice();
  Ints starts(shapeOf(op).size(), 0), steps(starts.size(), 1);
  starts[slice.axis] = slice.start;
  steps[slice.axis] = slice.step;
  return builder.slice(input, starts, shapeOf(op), steps);
}

Value join(LinalgBuilder &builder, Operation *op, ValueRange planes) {
  if (planes.size() == 1)
    return planes[0];
  return tensor::ConcatOp::create(builder, Options(op).axis(), planes);
}

Planes concat(LinalgBuilder &builder, ConcatOp op, ArrayRef<Planes> inputs) {
  // A kernel has code for each operand, so a wide join becomes a tree of them.
  constexpr size_t maxOperands = 8;
  if (inputs.size() > maxOperands) {
    SmallVector<Planes> joined;
    for (size_t i = 0; i < inputs.size(); i += maxOperands)
      joined.push_back(builder.map(
          concat(builder, op, inputs.drop_front(i).take_front(maxOperands))));
    return concat(builder, op, joined);
  }
  Element element = Element::of(op);
  Planes result;
  for (size_t part = 0; part < size_t(element.parts()); ++part) {
    Planes pieces;
    for (const Planes &input : inputs)
      pieces.push_back(part < input.size() ? input[part]
                       : element.diagonal  ? input[0]
                                           : builder.filled(shapeOf(input[0]),
                                                            element.scalar, 0));
    result.push_back(join(builder, op, pieces));
  }
  return result;
}

Planes pad(LinalgBuilder &builder, PadOp op, const Planes &input) {
  Options options(op);
  size_t rank = shapeOf(op).size();
  return builder.pad(input, options.integers("before", rank, 0, 0),
                     options.integers("after", rank, 0, 0));
}

Planes roll(LinalgBuilder &builder, RollOp op, Planes planes) {
  Options options(op);
  Ints axes = options.axes(), ones(shapeOf(op).size(), 1);
  for (auto [axis, shift] : llvm::zip(
           axes, options.integers("shift", axes.size(), 0, -maxElements))) {
    Ints sizes(shapeOf(op)), starts(sizes.size(), 0);
    int64_t wrapped = llvm::mod(shift, sizes[axis]);
    if (!wrapped)
      continue;
    sizes[axis] -= wrapped;
    Planes head = builder.slice(planes, starts, sizes, ones);
    starts[axis] = std::exchange(sizes[axis], wrapped);
    Planes tail = builder.slice(planes, starts, sizes, ones);
    for (auto [plane, first, second] : llvm::zip(planes, tail, head))
      plane =
          tensor::ConcatOp::create(builder, axis, ValueRange{first, second});
    planes = builder.map(planes);
  }
  return planes;
}

} // namespace

// A copy follows each op of the tensor dialect. It costs nothing once fused,
// and gives the back end one op at which it can store all the planes.
Planes convertShape(LinalgBuilder &builder, Operation *op,
                    ArrayRef<Planes> operands) {
  return llvm::TypeSwitch<Operation *, Planes>(op)
      .Case([&](ReshapeOp op) { return reshape(builder, op, operands[0]); })
      .Case([&](FlipOp op) { return flip(builder, op, operands[0]); })
      .Case([&](RollOp op) { return roll(builder, op, operands[0]); })
      .Case([&](TransposeOp op) { return transpose(builder, op, operands[0]); })
      .Case([&](SliceOp op) {
        return builder.map(slice(builder, op, operands[0]));
      })
      .Case(
          [&](PadOp op) { return builder.map(pad(builder, op, operands[0])); })
      .Case([&](ConcatOp op) {
        return builder.map(concat(builder, op, operands));
      })
      .Case([&](ConcatPartsOp) {
        return builder.map(join(builder, op, operands[0]));
      })
      .Default(Planes());
}

} // namespace hc
