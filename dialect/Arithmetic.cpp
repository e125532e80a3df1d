// The types of the elementwise ops.

#include "dialect/Internal.h"
#include "dialect/Options.h"

#include "mlir/Dialect/Traits.h"
#include "mlir/IR/TypeUtilities.h"

namespace hc {
namespace {

FailureOr<Ints> broadcastShapes(Operation *op) {
  Value lhs = op->getOperand(0), rhs = op->getOperand(1);
  Ints shape;
  if (!OpTrait::util::getBroadcastedShape(shapeOf(lhs), shapeOf(rhs), shape))
    return op->emitOpError("cannot broadcast ")
           << lhs.getType() << " with " << rhs.getType();
  return shape;
}

LogicalResult requireReal(Operation *op, Value operand) {
  if (Element::of(operand).algebra != Algebra::Real)
    return op->emitOpError("needs a real tensor, not ") << operand.getType();
  return requireFloats(op, operand);
}

Inferred componentType(Operation *op) {
  Value input = op->getOperand(0);
  if (failed(requireFloats(op, input)))
    return failure();
  return typeOf(input).clone(Element::of(input).scalar);
}

} // namespace

LogicalResult requireFloats(Operation *op, Value operand) {
  if (!isa<FloatType>(Element::of(operand).scalar))
    return op->emitOpError("needs floating-point data, not ")
           << operand.getType();
  return success();
}

FailureOr<Type> joinElements(Operation *op, ValueRange operands) {
  Value widest = operands[0];
  for (Value next : operands.drop_front()) {
    Element a = Element::of(widest), b = Element::of(next);
    bool bothPairs = a.parts() == 2 && b.parts() == 2;
    StringRef clash = bothPairs && a.algebra != b.algebra     ? "algebras"
                      : bothPairs && a.diagonal != b.diagonal ? "bases"
                      : a.scalar != b.scalar                  ? "scalar types"
                                                              : "";
    if (!clash.empty())
      return op->emitOpError("mixes ")
             << clash << ": " << widest.getType() << " and " << next.getType();
    if (a.parts() == 1 && isa<NumberType>(getElementTypeOrSelf(next)))
      widest = next;
  }
  return getElementTypeOrSelf(widest);
}

ParameterHint hintLike(Value other) {
  auto type = dyn_cast<RankedTensorType>(other.getType());
  return {std::nullopt, type ? type.getElementType() : Type()};
}

Inferred inferBinary(Operation *op) {
  FailureOr<Type> element = joinElements(op, op->getOperands());
  if (failed(element) ||
      (isa<DivOp>(op) && failed(requireFloats(op, op->getOperand(0)))))
    return failure();
  if (element->isInteger(1))
    return op->emitOpError("cannot compute with booleans; use hc.cast first");
  FailureOr<Ints> shape = broadcastShapes(op);
  if (failed(shape))
    return failure();
  return RankedTensorType::get(*shape, *element);
}

Inferred inferUnary(Operation *op) {
  if (failed(requireFloats(op, op->getOperand(0))))
    return failure();
  return typeOf(op->getOperand(0));
}

Inferred RsqrtOp::inferType() {
  if (failed(requireReal(*this, getInput())))
    return failure();
  return typeOf(getInput());
}

Inferred NormOp::inferType() { return componentType(*this); }

Inferred PartOp::inferType() {
  Options options(*this);
  options.integer("index", std::nullopt, 0, 1);
  if (options.failed())
    return failure();
  return componentType(*this);
}

Inferred MakeOp::inferType() {
  Options options(*this);
  auto algebra = Algebra(options.word("algebra", algebraNames, std::nullopt));
  if (options.failed() || failed(requireReal(*this, getX())) ||
      failed(requireReal(*this, getY())) ||
      failed(joinElements(*this, getOperands())))
    return failure();
  FailureOr<Ints> shape = broadcastShapes(*this);
  if (failed(shape))
    return failure();
  return RankedTensorType::get(
      *shape, NumberType::get(getContext(), algebra, Element::of(getX()).scalar,
                              false));
}

Inferred CastOp::inferType() {
  Options options(*this);
  Type scalar = options.scalarType("type", {});
  if (options.failed())
    return failure();
  RankedTensorType type = typeOf(getInput());
  auto number = dyn_cast<NumberType>(type.getElementType());
  if (number && isa<FloatType>(scalar))
    return type.clone(NumberType::get(getContext(), number.getAlgebra(), scalar,
                                      number.getDiagonal()));
  if (failed(number ? requireReal(*this, getInput()) : success()))
    return failure();
  return type.clone(scalar);
}

Inferred ChangeBasisOp::inferType() {
  Element element = Element::of(getInput());
  if (element.algebra != Algebra::Double)
    return emitOpError("needs double numbers, not ") << getInput().getType();
  return typeOf(getInput())
      .clone(NumberType::get(getContext(), element.algebra, element.scalar,
                             !element.diagonal));
}

OpFoldResult ChangeBasisOp::fold(FoldAdaptor) {
  auto inverse = getInput().getDefiningOp<ChangeBasisOp>();
  return inverse ? OpFoldResult(inverse.getInput()) : OpFoldResult();
}

Inferred ConstantOp::inferType() {
  if (auto data = dyn_cast_if_present<DenseElementsAttr>(getValueAttr())) {
    if (getTypeAttr())
      return emitOpError("takes no 'type' beside a dense value");
    if (!isGraphType(data.getType()) || !isScalarType(data.getElementType()))
      return emitOpError("cannot hold ") << data.getType();
    return cast<RankedTensorType>(data.getType());
  }
  Options options(*this);
  options.number("value", std::nullopt);
  Type scalar = options.scalarType("type", Float32Type::get(getContext()));
  if (isa<IntegerType>(scalar) && !isa_and_present<BoolAttr>(getValueAttr())) {
    bool isBool = scalar.isInteger(1);
    unsigned width = scalar.getIntOrFloatBitWidth();
    options.integer("value", std::nullopt, isBool ? 0 : llvm::minIntN(width),
                    isBool ? 1 : llvm::maxIntN(width));
  }
  if (options.failed())
    return failure();
  return RankedTensorType::get({}, scalar);
}

} // namespace hc
