// Reduces a graph to the ops that have a linalg form of their own.

#include "lib/Conversion/Conversion.h"
#include "lib/Passes.h"

namespace hc {
namespace {

Value reshape(OpBuilder &builder, Value value, ArrayRef<int64_t> shape) {
  if (shapeOf(value) == shape)
    return value;
  return make<ReshapeOp>(builder, value.getLoc(), value,
                         {{"shape", builder.getI64ArrayAttr(shape)}});
}

/// A dense layer is a convolution over no axes.
Value decomposeDense(OpBuilder &builder, DenseOp dense) {
  RankedTensorType type = typeOf(dense.getInput());
  int64_t inputs = type.getShape().back();
  SmallVector<Value> operands(dense.getOperands());
  operands[0] =
      reshape(builder, operands[0], {type.getNumElements() / inputs, inputs});
  Value rows = make<ConvOp>(builder, dense.getLoc(), operands,
                            dense->getAttrDictionary().getValue());
  return reshape(builder, rows, shapeOf(dense));
}

Value decomposeNorm(OpBuilder &builder, BatchNormOp norm) {
  Location loc = norm.getLoc();
  auto perChannel = [&](Value vector) {
    return appendUnitAxes(builder, vector, typeOf(norm).getRank() - 1);
  };
  Value factor = perChannel(normFactor(builder, norm));
  Value centred =
      make<SubOp>(builder, loc, {norm.getInput(), perChannel(norm.getMean())});
  Value scaled = make<MulOp>(builder, loc, {centred, factor});
  return make<AddOp>(builder, loc, {scaled, perChannel(norm.getShift())});
}

/// A strided layer of one tap reads a slice of its input. If nothing else needs
/// the rest, it then need not be stored or transposed.
Value sliceStrides(OpBuilder &builder, ConvOp conv) {
  SmallVector<Axis> axes = Options(conv).window();
  if (!conv.getInput().hasOneUse() ||
      llvm::all_of(axes, [](Axis a) { return a.stride == 1; }) ||
      llvm::any_of(axes,
                   [](Axis a) { return a.taps > 1 || a.padded() > a.size; }))
    return {};
  Value input = conv.getInput();
  for (auto [i, axis] : llvm::enumerate(axes))
    input = make<SliceOp>(builder, conv.getLoc(), input,
                          {{"axis", builder.getI64IntegerAttr(int64_t(2 + i))},
                           {"step", builder.getI64IntegerAttr(axis.stride)}});
  auto copy = cast<ConvOp>(builder.clone(*conv));
  copy.getInputMutable().set(input);
  copy.removeStrideAttr();
  return copy;
}

/// Surrounds an op that looks at components with changes of basis.
Value useStandardBasis(OpBuilder &builder, Operation *op) {
  Location loc = op->getLoc();
  Value input = make<ChangeBasisOp>(builder, loc, op->getOperand(0));
  Operation *copy = builder.clone(*op);
  copy->setOperand(0, input);
  (void)updateType(cast<GraphOp>(copy));
  Value result = copy->getResult(0);
  return Element::of(op->getResult(0)).diagonal
             ? make<ChangeBasisOp>(builder, loc, result)
             : result;
}

Value decomposeOp(Operation *op) {
  OpBuilder builder(op);
  if (auto dense = dyn_cast<DenseOp>(op))
    return decomposeDense(builder, dense);
  if (auto conv = dyn_cast<ConvOp>(op))
    return sliceStrides(builder, conv);
  if (auto norm = dyn_cast<BatchNormOp>(op))
    return decomposeNorm(builder, norm);
  if (op->getNumOperands() == 1 && Element::of(op->getOperand(0)).diagonal &&
      !op->hasTrait<Linear>() && !isa<ChangeBasisOp, CastOp>(op))
    return useStandardBasis(builder, op);
  return {};
}

} // namespace

void decompose(func::FuncOp graph) {
  for (GraphOp op : llvm::to_vector(graph.getOps<GraphOp>()))
    if (Value replacement = decomposeOp(op)) {
      op->getResult(0).replaceAllUsesWith(replacement);
      op.erase();
    }
}

} // namespace hc
