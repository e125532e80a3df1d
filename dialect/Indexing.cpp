// The types of the ops that read or write at computed or overlapping places.

#include "dialect/Internal.h"
#include "dialect/Options.h"

#include "mlir/Dialect/Traits.h"

namespace hc {
namespace {

bool broadcastsTo(ArrayRef<int64_t> from, ArrayRef<int64_t> to) {
  Ints joined;
  return OpTrait::util::getBroadcastedShape(from, to, joined) && joined == to;
}

/// The shape to which the data and the index of `op` broadcast, once the data
/// has `length` on the op's axis.
FailureOr<Ints> joinWithIndex(Operation *op, int64_t axis, int64_t length) {
  Value input = op->getOperand(0), index = op->getOperand(1);
  Type scalar = Element::of(index).scalar;
  if (!scalar.isInteger(32) && !scalar.isInteger(64))
    return op->emitOpError("needs an index of i32 or i64, not ")
           << index.getType();
  Ints own(shapeOf(input)), joined;
  own[axis] = length;
  if (own.size() != shapeOf(index).size() ||
      !OpTrait::util::getBroadcastedShape(own, shapeOf(index), joined))
    return op->emitOpError("cannot index ")
           << input.getType() << " by " << index.getType()
           << ": they need one rank, and sizes that broadcast";
  return joined;
}

} // namespace

Inferred RollOp::inferType() {
  Options options(*this);
  options.integers("shift", options.axes().size(), std::nullopt, -maxElements);
  if (options.failed())
    return failure();
  return typeOf(getInput());
}

Inferred AssignOp::inferType() {
  Options options(*this);
  Slice slice = options.slice();
  if (options.failed())
    return failure();
  Ints shape(shapeOf(getInput()));
  shape[slice.axis] = slice.size;
  if (!broadcastsTo(shapeOf(getValue()), shape))
    return emitOpError("cannot broadcast ")
           << getValue().getType() << " to the slice, which is "
           << typeOf(getInput()).clone(shape);
  FailureOr<Type> element = joinElements(*this, getOperands());
  if (failed(element))
    return failure();
  return typeOf(getInput()).clone(*element);
}

Inferred FramesOp::inferType() {
  Options options(*this);
  int64_t axis = options.axis();
  if (options.failed())
    return failure();
  Ints shape(shapeOf(getInput()));
  shape.push_back(options.integer("size", std::nullopt, 1, shape[axis]));
  shape[axis] =
      (shape[axis] - shape.back()) / options.integer("step", 1, 1) + 1;
  if (options.failed())
    return failure();
  return typeOf(getInput()).clone(shape);
}

Inferred OverlapAddOp::inferType() {
  Options options(*this);
  int64_t axis = options.axis(), step = options.integer("step", 1, 1);
  if (options.failed() || failed(requireNumbers(*this, getInput())))
    return failure();
  Ints shape(shapeOf(getInput()));
  int64_t length = shape.pop_back_val();
  if (axis == int64_t(shape.size()))
    return emitOpError("needs an 'axis' before the last, which is a frame's");
  if (step > maxElements / shape[axis])
    return emitOpError("would give more than 2^40 elements");
  int64_t covered = (shape[axis] - 1) * step + length;
  shape[axis] = options.integer("size", covered, covered);
  if (options.failed())
    return failure();
  return typeOf(getInput()).clone(shape);
}

Inferred GatherOp::inferType() {
  Options options(*this);
  int64_t axis = options.axis();
  if (options.failed())
    return failure();
  FailureOr<Ints> shape = joinWithIndex(*this, axis, 1);
  if (failed(shape))
    return failure();
  return typeOf(getInput()).clone(*shape);
}

Inferred ScatterAddOp::inferType() {
  Options options(*this);
  int64_t axis = options.axis(),
          size = options.integer("size", std::nullopt, 1);
  if (options.failed() || failed(requireNumbers(*this, getInput())))
    return failure();
  FailureOr<Ints> shape = joinWithIndex(*this, axis, shapeOf(getInput())[axis]);
  if (failed(shape))
    return failure();
  (*shape)[axis] = size;
  return typeOf(getInput()).clone(*shape);
}

Inferred BucketizeOp::inferType() {
  Options options(*this);
  options.flag("right");
  if (options.failed() || failed(joinOrdered(*this)))
    return failure();
  ArrayRef<int64_t> edges = shapeOf(getEdges());
  if (edges.empty() || !broadcastsTo(edges.drop_back(), shapeOf(getInput())))
    return emitOpError("needs a last axis of edges, after axes that broadcast "
                       "to ")
           << getInput().getType() << ", not " << getEdges().getType();
  return typeOf(getInput()).clone(IntegerType::get(getContext(), 64));
}

} // namespace hc
