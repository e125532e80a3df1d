#include "lib/Transforms/BatchAxis.h"
#include "dialect/Options.h"

namespace hc {
namespace {

/// Whether the operands after the first serve all samples.
bool hasParameters(Operation *op) {
  return isa<ConvOp, ConvTransposeOp, DenseOp, BatchNormOp>(op);
}

/// How many axes broadcasting puts before those of `operand`.
int64_t addedAxes(OpOperand &operand) {
  Operation *op = operand.getOwner();
  return typeOf(op->getResult(0)).getRank() - typeOf(operand.get()).getRank() +
         (isa<BucketizeOp>(op) && operand.getOperandNumber());
}

/// An axis of `operand`, counted with those added, that is not the result's.
std::optional<int64_t> mixedAxis(OpOperand &operand) {
  Operation *op = operand.getOwner();
  int64_t rank = typeOf(op->getResult(0)).getRank();
  bool isFirst = !operand.getOperandNumber();
  if (isa<MatmulOp>(op))
    return isFirst ? rank - 1 : rank - 2;
  if (isa<BucketizeOp>(op))
    return rank;
  if (isa<SliceOp, ConcatOp, ConcatPartsOp, AssignOp, ScatterAddOp, CumsumOp>(
          op) ||
      (isa<GatherOp>(op) && isFirst))
    return Options(op).axis();
  return std::nullopt;
}

/// Where axis `axis` of `operand` is in the result of its op. There is no such
/// place if the op mixes the elements along it or treats them unequally.
std::optional<int64_t> followAxis(OpOperand &operand, int64_t axis,
                                  int64_t batch) {
  Operation *op = operand.getOwner();
  ArrayRef<int64_t> from = shapeOf(operand.get());
  ArrayRef<int64_t> to = shapeOf(op->getResult(0));
  Options options(op);
  auto keptIf = [](bool kept, int64_t where) {
    return kept ? std::optional(where) : std::nullopt;
  };

  if (isa<ConvFilterOp>(op) ||
      (hasParameters(op) && operand.getOperandNumber()))
    return std::nullopt;
  if (isa<DenseOp>(op))
    return keptIf(axis + 1 < int64_t(from.size()), axis);
  if (hasParameters(op) ||
      isa<AvgPoolOp, MaxPoolOp, AdaptiveAvgPoolOp, AdaptiveMaxPoolOp, UnpoolOp>(
          op))
    return keptIf(axis == 0, axis);
  if (isa<FlipOp, RollOp, FftOp, RfftOp, IrfftOp>(op))
    return keptIf(!llvm::is_contained(options.axes(), axis), axis);
  if (isa<TransposeOp>(op)) {
    Ints axes = options.axes();
    return llvm::find(axes, axis) - axes.begin();
  }
  if (isa<SumOp, MeanOp, MaxOp>(op)) {
    Ints axes = options.axes();
    int64_t dropped = llvm::count_if(axes, [&](int64_t a) { return a < axis; });
    return keptIf(!llvm::is_contained(axes, axis),
                  options.flag("keep") ? axis : axis - dropped);
  }
  if (isa<ReshapeOp>(op)) {
    // The samples stay the outermost factor of some axis.
    int64_t outer = ShapedType::getNumElements(from.take_front(axis));
    Ints written = options.list("shape", -1);
    std::optional<int64_t> found;
    // In a batch of one, any axis of size 1 fits. The user's -1 then decides.
    for (size_t i = 0; i < to.size(); ++i)
      if (ShapedType::getNumElements(to.take_front(i)) == outer &&
          to[i] % batch == 0 && (!found || written[i] == -1))
        found = i;
    return found;
  }
  if (isa<FramesOp, OverlapAddOp>(op))
    return keptIf(axis != options.axis() && axis < int64_t(to.size()), axis);
  int64_t aligned = axis + addedAxes(operand);
  if (aligned == mixedAxis(operand))
    return std::nullopt;
  return keptIf(to[aligned] == from[axis], aligned);
}

/// Whether `operand`, which has no samples, is the same for all of them.
bool isSharedBySamples(OpOperand &operand, int64_t axis) {
  Operation *op = operand.getOwner();
  if (hasParameters(op) || axis == mixedAxis(operand))
    return true;
  axis -= addedAxes(operand);
  return axis < 0 || shapeOf(operand.get())[axis] == 1;
}

std::string describe(Operation *op) {
  std::string text = op->getName().getStringRef().str();
  if (auto place = op->getLoc()->findInstanceOf<FileLineColLoc>())
    text += " at line " + std::to_string(place.getLine());
  return text;
}

} // namespace

BatchUse analyzeBatch(func::FuncOp graph) {
  DenseMap<Value, int64_t> axes;
  int64_t batch = 0;
  SmallVector<bool> batchedResults;
  auto refuse = [&](const Twine &reason) {
    return BatchUse{reason.str(), batch, DenseMap<Value, int64_t>(),
                    SmallVector<bool>(graph.getNumResults())};
  };
  for (BlockArgument input : graph.getArguments())
    if (graph.getArgAttr(input.getArgNumber(), inputBatchAttr)) {
      axes[input] = 0;
      batch = shapeOf(input)[0];
    }
  if (!batch)
    return refuse("no input has ? as its first size");

  for (GraphOp op : graph.getOps<GraphOp>()) {
    SmallVector<std::optional<int64_t>> places;
    for (OpOperand &operand : op->getOpOperands())
      if (axes.contains(operand.get()))
        places.push_back(followAxis(operand, axes[operand.get()], batch));
    if (places.empty())
      continue;
    if (!places[0] || !llvm::all_equal(places))
      return refuse(describe(op) + " works across the batch");
    for (OpOperand &operand : op->getOpOperands())
      if (!axes.contains(operand.get()) &&
          !isSharedBySamples(operand, *places[0]))
        return refuse(describe(op) +
                      " treats the samples of a batch unequally");
    axes[op->getResult(0)] = *places[0];
  }

  for (Value result : graph.front().getTerminator()->getOperands()) {
    if (axes.contains(result) &&
        (axes[result] != 0 || shapeOf(result)[0] != batch))
      return refuse("the first axis of the output from " +
                    describe(result.getDefiningOp()) + " is not the batch");
    batchedResults.push_back(axes.contains(result));
  }
  return {"", batch, std::move(axes), batchedResults};
}

} // namespace hc
