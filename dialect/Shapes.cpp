// The types of the ops that move or reduce elements.

#include "dialect/Internal.h"
#include "dialect/Options.h"

#include "mlir/Dialect/Traits.h"

namespace hc {

Inferred ReshapeOp::inferType() {
  RankedTensorType type = typeOf(getInput());
  Options options(*this);
  if (auto items = dyn_cast_if_present<ArrayAttr>(getShapeAttr());
      items && llvm::is_contained(items, StringAttr::get(getContext(), "?")))
    options.error()
        << "needs -1, not ?, for the size that follows from the rest";
  Ints shape = options.list("shape", -1);
  if (llvm::count(shape, -1) > 1)
    options.error() << "has more than one size of -1";
  if (options.failed())
    return failure();
  int64_t rest = type.getNumElements();
  for (int64_t size : shape)
    if (size != -1)
      rest = size && rest % size == 0 ? rest / size : 0;
  if (!rest || (rest > 1 && !llvm::is_contained(shape, -1)))
    return emitOpError("cannot put the ")
           << type.getNumElements() << " elements of " << type
           << " in the shape " << getShapeAttr();
  llvm::replace(shape, int64_t(-1), rest);
  return type.clone(shape);
}

Inferred TransposeOp::inferType() {
  RankedTensorType type = typeOf(getInput());
  Options options(*this);
  if (int64_t(options.list("axes", -maxElements).size()) != type.getRank())
    options.error() << "needs 'axes' to name every axis of " << type;
  Ints shape;
  for (int64_t axis : options.axes())
    shape.push_back(type.getDimSize(axis));
  if (options.failed())
    return failure();
  return type.clone(shape);
}

Inferred BroadcastOp::inferType() {
  Options options(*this);
  Ints shape = options.list("shape", 1), joined;
  if (!OpTrait::util::getBroadcastedShape(shapeOf(getInput()), shape, joined) ||
      joined != shape)
    options.error() << "cannot broadcast " << getInput().getType() << " to "
                    << getShapeAttr();
  if (options.failed())
    return failure();
  return typeOf(getInput()).clone(shape);
}

Inferred FlipOp::inferType() {
  Options options(*this);
  options.axes();
  if (options.failed())
    return failure();
  return typeOf(getInput());
}

Inferred CumsumOp::inferType() {
  Options options(*this);
  options.axis();
  if (options.failed() || failed(requireNumbers(*this, getInput())))
    return failure();
  return typeOf(getInput());
}

Inferred SliceOp::inferType() {
  Options options(*this);
  Slice slice = options.slice();
  if (options.failed())
    return failure();
  Ints shape(shapeOf(getInput()));
  shape[slice.axis] = slice.size;
  return typeOf(getInput()).clone(shape);
}

Inferred ConcatOp::inferType() {

  Options options(*this);
  int64_t axis = options.axis();
  if (options.failed())
    return failure();
  Value first = getInputs()[0];
  Ints shape(shapeOf(first));
  for (Value next : getInputs().drop_front()) {
    Ints other(shapeOf(next));
    if (other.size() == shape.size())
      other[axis] = shape[axis] += other[axis];
    if (other != shape)
      return emitOpError("cannot join ")
             << first.getType() << " and " << next.getType() << " along axis "
             << axis;
  }
  FailureOr<Type> element = joinElements(*this, getInputs());
  if (failed(element))
    return failure();
  return RankedTensorType::get(shape, *element);
}

Inferred ConcatPartsOp::inferType() {
  Options options(*this);
  int64_t axis = options.axis();
  if (options.failed() || failed(requireFloats(*this, getInput())))
    return failure();
  Element element = Element::of(getInput());
  Ints shape(shapeOf(getInput()));
  shape[axis] *= element.parts();
  return RankedTensorType::get(shape, element.scalar);
}

Inferred PadOp::inferType() {
  Options options(*this);
  Ints shape(shapeOf(getInput()));
  for (StringRef side : {"before", "after"})
    for (auto [i, zeros] :
         llvm::enumerate(options.integers(side, shape.size(), 0, 0)))
      shape[i] += zeros;
  if (options.failed())
    return failure();
  return typeOf(getInput()).clone(shape);
}

Inferred inferReduce(Operation *op) {
  Value input = op->getOperand(0);
  if ((isa<MeanOp>(op) && failed(requireFloats(op, input))) ||
      (isa<MaxOp>(op) && failed(requireReal(op, input))) ||
      failed(requireNumbers(op, input)))
    return failure();
  Options options(op);
  Ints axes = options.axes(), shape;
  bool keep = options.flag("keep");
  if (options.failed())
    return failure();
  for (auto [axis, size] : llvm::enumerate(shapeOf(input))) {
    if (!llvm::is_contained(axes, int64_t(axis)))
      shape.push_back(size);
    else if (keep)
      shape.push_back(1);
  }
  return typeOf(input).clone(shape);
}

} // namespace hc
