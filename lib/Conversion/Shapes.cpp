// Ops that move elements without computing.

#include "lib/Conversion/Conversion.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

namespace hc {
namespace {

/// Goes through one flat axis.
Value reshape(LinalgBuilder &builder, Value plane, ArrayRef<int64_t> shape) {
  auto regroup = [&](Value from, ArrayRef<int64_t> to) -> Value {
    size_t rank = shapeOf(from).size();
    if (rank == to.size())
      return from;
    SmallVector<ReassociationIndices> groups;
    if (rank && !to.empty())
      groups.push_back(llvm::to_vector<2>(
          llvm::seq<int64_t>(int64_t(std::max(rank, to.size())))));
    Type type = typeOf(from).clone(to);
    if (rank < to.size())
      return tensor::ExpandShapeOp::create(builder, type, from, groups);
    return tensor::CollapseShapeOp::create(builder, type, from, groups);
  };
  return regroup(regroup(plane, typeOf(plane).getNumElements()), shape);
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

Value constant(LinalgBuilder &builder, ConstantOp op) {
  RankedTensorType type = typeOf(op);
  if (auto data = dyn_cast<DenseElementsAttr>(op.getValueAttr()))
    return arith::ConstantOp::create(builder, data);
  // A double would round the largest integers.
  auto integer = dyn_cast<IntegerAttr>(op.getValueAttr());
  if (integer && integer.getType() == type.getElementType())
    return arith::ConstantOp::create(
        builder, DenseElementsAttr::get(type, integer.getValue()));
  return builder.floats({}, type.getElementType(),
                        Options(op).number("value", 0));
}

} // namespace

// A copy follows each op of the tensor dialect. It costs nothing once fused,
// and gives the back end one op at which it can store all the planes.
Planes convertShape(LinalgBuilder &builder, Operation *op,
                    ArrayRef<Planes> operands) {
  return llvm::TypeSwitch<Operation *, Planes>(op)
      .Case([&](ConstantOp op) { return Planes{constant(builder, op)}; })
      .Case([&](ReshapeOp op) {
        return builder.map(llvm::map_to_vector(operands[0], [&](Value plane) {
          return reshape(builder, plane, shapeOf(op));
        }));
      })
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
