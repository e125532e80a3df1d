// The types of the layers that multiply, and what they expect of their
// parameters.

#include "dialect/Internal.h"
#include "dialect/Options.h"
#include "lib/Algebra/Winograd.h"

#include "mlir/Dialect/Traits.h"
#include "mlir/IR/TypeUtilities.h"

namespace hc {
namespace {

constexpr int64_t open = ShapedType::kDynamic;
constexpr int64_t maxSpan = 64;

/// The element type of a layer's result, if its `product` suits its operands.
FailureOr<Type> checkFactors(Operation *op) {
  Value lhs = op->getOperand(0), rhs = op->getOperand(1);
  Options options(op);
  if (options.product() == ProductKind::Karatsuba &&
      (Element::of(lhs).algebra != Algebra::Complex ||
       Element::of(rhs).algebra != Algebra::Complex))
    options.error() << "needs complex operands for Karatsuba's product, not "
                    << lhs.getType() << " and " << rhs.getType();
  if (options.failed())
    return failure();
  return joinElements(op, op->getOperands());
}

LogicalResult checkGroups(Operation *op, int64_t inputs, int64_t outputs,
                          int64_t groups) {
  if (inputs % groups || outputs % groups)
    return op->emitOpError("cannot divide ")
           << inputs << " inputs and " << outputs << " outputs into " << groups
           << " groups";
  return success();
}

/// Checks what the layers with a weight share, and returns the result's element
/// type.
FailureOr<Type> checkProduct(Operation *op, Value bias, int64_t rank,
                             int64_t inputs, int64_t groups) {
  Value input = op->getOperand(0), weight = op->getOperand(1);
  ArrayRef<int64_t> shape = shapeOf(weight);
  if (int64_t(shape.size()) != rank)
    return op->emitOpError("needs a weight of ")
           << rank << " axes for " << input.getType() << ", not "
           << weight.getType();
  int64_t outputs = shape[0], expected = shape[1] * groups;
  if (isa<ConvTransposeOp>(op))
    std::swap(outputs, expected);
  if (failed(checkGroups(op, inputs, outputs, groups)))
    return failure();
  if (expected != inputs)
    return op->emitOpError("has the weight ")
           << weight.getType() << " for " << expected
           << " channels, but the input " << input.getType() << " has "
           << inputs;
  if (failed(requireShape(op, "bias", bias, weight, outputs)))
    return failure();
  return checkFactors(op);
}

/// Any count will do where inferType is about to object.
int64_t guessGroups(Operation *op) {
  auto groups = op->getAttrOfType<IntegerAttr>("groups");
  return groups ? std::max<int64_t>(
                      int64_t(groups.getValue().getLimitedValue(1 << 22)), 1)
                : 1;
}

/// The weight is operand 1 and the bias operand 2.
ParameterHint hintProduct(Operation *op, unsigned index, Ints weightShape) {
  Value input = op->getOperand(0), weight = op->getOperand(1);
  if (index == 1)
    return {std::move(weightShape), getElementTypeOrSelf(input)};
  Value widest = isa<NumberType>(getElementTypeOrSelf(weight)) ? weight : input;
  Ints outputs(shapeOf(weight).take_front());
  if (isa<ConvTransposeOp>(op) && shapeOf(weight).size() > 1)
    outputs = {shapeOf(weight)[1] * guessGroups(op)};
  return {outputs, getElementTypeOrSelf(widest), "zeros"};
}

void checkTiles(Operation *op, Options &options, ArrayRef<Axis> axes) {
  int most =
      maxPoints(Element::of(op->getOperand(0)).algebra == Algebra::Complex &&
                Element::of(op->getOperand(1)).algebra == Algebra::Complex);
  Ints tiles = options.integers("tile", axes.size(), 1, 1);
  Ints pieces = options.integers("piece", axes.size(), maxElements, 1);
  for (auto [axis, tile, piece] : llvm::zip(axes, tiles, pieces)) {
    AxisTiling tiling(axis, tile, piece);
    int64_t points = tiling.pointsPerPhase();
    if (points <= most && tiling.span() > maxSpan)
      options.error() << "would read " << tiling.span()
                      << " inputs for a tile, and the limit is " << maxSpan
                      << "; use a smaller 'tile' or 'piece'";
    if (points > most)
      options.error() << "would interpolate at " << points
                      << " points, and the limit is " << most
                      << "; use a smaller 'tile' or 'piece'";
  }
}

Inferred inferConvolution(Operation *op, Value bias) {
  Options options(op);
  int64_t groups = options.integer("groups", 1, 1);
  if (options.failed() || failed(requireRank(op, op->getOperand(0), 2, 5)))
    return failure();
  ArrayRef<int64_t> input = shapeOf(op->getOperand(0)),
                    weight = shapeOf(op->getOperand(1));
  // So many groups could overflow the count of channels.
  if (groups > input[1])
    return op->emitOpError("cannot divide ")
           << input[1] << " inputs into " << groups << " groups";
  FailureOr<Type> element =
      checkProduct(op, bias, int64_t(input.size()), input[1], groups);
  if (failed(element))
    return failure();
  SmallVector<Axis> axes = options.window();
  if (!options.failed())
    checkTiles(op, options, axes);
  if (options.flag("pixels") &&
      (axes.empty() || llvm::any_of(options.integers("tile", axes.size(), 1, 1),
                                    [](int64_t tile) { return tile > 1; })))
    options.error() << "takes 'pixels' only with spatial axes and no 'tile'";
  bool transposed = isa<ConvTransposeOp>(op);
  Ints shape = {input[0], transposed ? weight[1] * groups : weight[0]};
  for (const Axis &axis : axes) {
    if (transposed && axis.stride > 1 &&
        (op->hasAttr("tile") || op->hasAttr("piece")))
      options.error() << "takes 'tile' and 'piece' only at a stride of 1";
    shape.push_back(transposed ? axis.size : axis.outputs());
  }
  if (options.failed())
    return failure();
  return RankedTensorType::get(shape, *element);
}

ParameterHint hintConvolution(Operation *op, unsigned index) {
  if (!index)
    return {};
  ArrayRef<int64_t> input = shapeOf(op->getOperand(0));
  Ints shape(std::max<size_t>(input.size(), 2), open);
  int64_t channels = input.size() > 1 ? input[1] : 1;
  if (isa<ConvTransposeOp>(op))
    shape[0] = channels;
  else
    shape[1] = ceilDiv(channels, guessGroups(op));
  return hintProduct(op, index, shape);
}

} // namespace

LogicalResult requireRank(Operation *op, Value operand, int64_t least,
                          int64_t most) {
  RankedTensorType type = typeOf(operand);
  if (type.getRank() < least || type.getRank() > most)
    return op->emitOpError("needs an input of ")
           << least << (most > 5 ? " or more" : " to " + Twine(most))
           << " axes, not " << type;
  return requireFloats(op, operand);
}

LogicalResult requireShape(Operation *op, StringRef role, Value vector,
                           Value other, ArrayRef<int64_t> shape) {
  if (!vector || shapeOf(vector) == shape)
    return success();
  InFlightDiagnostic error = op->emitOpError("has the ")
                             << role << ' ' << vector.getType() << ", but "
                             << other.getType() << " needs ";
  llvm::interleave(
      shape, [&](int64_t size) { error << size; }, [&] { error << 'x'; });
  return error << " values";
}

Inferred ConvOp::inferType() { return inferConvolution(*this, getBias()); }

ParameterHint ConvOp::hintParameter(unsigned index) {
  return hintConvolution(*this, index);
}

Inferred ConvTransposeOp::inferType() {
  return inferConvolution(*this, getBias());
}

ParameterHint ConvTransposeOp::hintParameter(unsigned index) {
  return hintConvolution(*this, index);
}

Inferred ConvFilterOp::inferType() {
  if (failed(requireRank(*this, getInput(), 2, 5)))
    return failure();
  Options options(*this);
  int64_t groups = options.integer("groups", 1, 1);
  options.integer("split", 1, 1);
  SmallVector<Axis> axes = options.window();
  if (!options.failed())
    checkTiles(*this, options, axes);
  if (options.failed())
    return failure();
  ArrayRef<int64_t> input = shapeOf(getInput()), output = shapeOf(getOutput());
  int64_t outputs = output.size() > 1 ? output[1] : 1;
  Ints expected = {input[0], outputs}, shape = {outputs, input[1] / groups};
  for (const Axis &axis : axes) {
    expected.push_back(axis.outputs());
    shape.push_back(axis.taps);
  }
  if (failed(
          requireShape(*this, "output", getOutput(), getInput(), expected)) ||
      failed(checkGroups(*this, input[1], outputs, groups)))
    return failure();
  FailureOr<Type> element = checkFactors(*this);
  if (failed(element))
    return failure();
  return RankedTensorType::get(shape, *element);
}

Inferred DenseOp::inferType() {
  if (failed(requireRank(*this, getInput(), 1, maxElements)))
    return failure();
  Ints shape(shapeOf(getInput()));
  FailureOr<Type> element = checkProduct(*this, getBias(), 2, shape.back(), 1);
  if (failed(element))
    return failure();
  shape.back() = shapeOf(getWeight())[0];
  return RankedTensorType::get(shape, *element);
}

Inferred MatmulOp::inferType() {
  for (Value operand : getOperands())
    if (failed(requireRank(*this, operand, 2, maxElements)))
      return failure();
  ArrayRef<int64_t> a = shapeOf(getLhs()), b = shapeOf(getRhs());
  Ints shape;
  if (a.back() != b[b.size() - 2] || !OpTrait::util::getBroadcastedShape(
                                         a.drop_back(2), b.drop_back(2), shape))
    return emitOpError("cannot multiply ")
           << getLhs().getType() << " by " << getRhs().getType();
  FailureOr<Type> element = checkFactors(*this);
  if (failed(element))
    return failure();
  shape.append({a[a.size() - 2], b.back()});
  return RankedTensorType::get(shape, *element);
}

ParameterHint DenseOp::hintParameter(unsigned index) {
  if (!index)
    return {};
  ArrayRef<int64_t> input = shapeOf(getInput());
  return hintProduct(*this, index, {open, input.empty() ? 1 : input.back()});
}

} // namespace hc
