// The types of the layers, and what they expect of their parameters.

#include "dialect/Internal.h"
#include "dialect/Options.h"
#include "lib/Algebra/Winograd.h"

#include "mlir/IR/TypeUtilities.h"

namespace hc {
namespace {

constexpr int64_t open = ShapedType::kDynamic;
constexpr int64_t maxSpan = 64;
/// An adaptive pool has a table with an entry for each output of a channel.
constexpr int64_t maxAdaptiveOutputs = 1 << 22;

LogicalResult requireRank(Operation *op, int64_t least, int64_t most) {
  RankedTensorType type = typeOf(op->getOperand(0));
  if (type.getRank() < least || type.getRank() > most)
    return op->emitOpError("needs an input of ")
           << least << (most > 5 ? " or more" : " to " + Twine(most))
           << " axes, not " << type;
  return requireFloats(op, op->getOperand(0));
}

LogicalResult requireVector(Operation *op, StringRef role, Value vector,
                            Value other, int64_t size) {
  if (vector && shapeOf(vector) != ArrayRef(size))
    return op->emitOpError("has the ")
           << role << ' ' << vector.getType() << ", but " << other.getType()
           << " needs " << size << " values";
  return success();
}

/// Checks what convolutions and dense layers share, and returns the result's
/// element type.
FailureOr<Type> checkProduct(Operation *op, Value bias, int64_t rank,
                             int64_t inputs, int64_t groups) {
  Value input = op->getOperand(0), weight = op->getOperand(1);
  ArrayRef<int64_t> shape = shapeOf(weight);
  if (int64_t(shape.size()) != rank)
    return op->emitOpError("needs a weight of ")
           << rank << " axes for " << input.getType() << ", not "
           << weight.getType();
  if (inputs % groups || shape[0] % groups)
    return op->emitOpError("cannot divide ")
           << inputs << " inputs and " << shape[0] << " outputs into " << groups
           << " groups";
  if (shape[1] * groups != inputs)
    return op->emitOpError("has the weight ")
           << weight.getType() << " for " << shape[1] * groups
           << " channels, but the input " << input.getType() << " has "
           << inputs;
  if (failed(requireVector(op, "bias", bias, weight, shape[0])))
    return failure();

  Options options(op);
  if (options.product() == ProductKind::Karatsuba &&
      (Element::of(input).algebra != Algebra::Complex ||
       Element::of(weight).algebra != Algebra::Complex))
    options.error() << "needs complex operands for Karatsuba's product, not "
                    << input.getType() << " and " << weight.getType();
  if (options.failed())
    return failure();
  return joinElements(op, op->getOperands());
}

/// The weight is operand 1 and the bias operand 2.
ParameterHint hintProduct(Operation *op, unsigned index, Ints weightShape) {
  Value input = op->getOperand(0), weight = op->getOperand(1);
  if (index == 1)
    return {std::move(weightShape), getElementTypeOrSelf(input)};
  Value widest = isa<NumberType>(getElementTypeOrSelf(weight)) ? weight : input;
  return {Ints(shapeOf(weight).take_front()), getElementTypeOrSelf(widest),
          "zeros"};
}

void checkTiles(ConvOp op, Options &options, ArrayRef<Axis> axes) {
  int most = maxPoints(Element::of(op.getInput()).algebra == Algebra::Complex &&
                       Element::of(op.getWeight()).algebra == Algebra::Complex);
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

} // namespace

Inferred ConvOp::inferType() {
  Options options(*this);
  int64_t groups = options.integer("groups", 1, 1);
  if (options.failed() || failed(requireRank(*this, 2, 5)))
    return failure();
  ArrayRef<int64_t> input = shapeOf(getInput());
  FailureOr<Type> element =
      checkProduct(*this, getBias(), int64_t(input.size()), input[1], groups);
  if (failed(element))
    return failure();
  SmallVector<Axis> axes = options.window();
  if (!options.failed())
    checkTiles(*this, options, axes);
  if (options.failed())
    return failure();
  Ints shape = {input[0], shapeOf(getWeight())[0]};
  for (const Axis &axis : axes)
    shape.push_back(axis.outputs());
  return RankedTensorType::get(shape, *element);
}

ParameterHint ConvOp::hintParameter(unsigned index) {
  if (!index)
    return {};
  ArrayRef<int64_t> input = shapeOf(getInput());
  Ints shape(std::max<size_t>(input.size(), 2), open);
  auto groups = dyn_cast_if_present<IntegerAttr>(getGroupsAttr());
  // Any size will do where inferType is about to object.
  shape[1] = ceilDiv(input.size() > 1 ? input[1] : 1,
                     groups ? std::max<int64_t>(groups.getInt(), 1) : 1);
  return hintProduct(*this, index, shape);
}

Inferred DenseOp::inferType() {
  if (failed(requireRank(*this, 1, maxElements)))
    return failure();
  Ints shape(shapeOf(getInput()));
  FailureOr<Type> element = checkProduct(*this, getBias(), 2, shape.back(), 1);
  if (failed(element))
    return failure();
  shape.back() = shapeOf(getWeight())[0];
  return RankedTensorType::get(shape, *element);
}

ParameterHint DenseOp::hintParameter(unsigned index) {
  if (!index)
    return {};
  ArrayRef<int64_t> input = shapeOf(getInput());
  return hintProduct(*this, index, {open, input.empty() ? 1 : input.back()});
}

Inferred BatchNormOp::inferType() {
  if (failed(requireRank(*this, 2, maxElements)))
    return failure();
  static constexpr StringLiteral roles[] = {"scale", "shift", "mean",
                                            "variance"};
  for (auto [role, vector] : llvm::zip(roles, getOperands().drop_front()))
    if (failed(requireVector(*this, role, vector, getInput(),
                             shapeOf(getInput())[1])))
      return failure();
  Options options(*this);
  if (Element::of(getVariance()).parts() != 1)
    options.error() << "needs a real variance, not " << getVariance().getType();
  if (!(options.number("eps", 0) >= 0))
    options.error() << "needs 'eps' to be at least 0";
  if (options.failed())
    return failure();
  FailureOr<Type> element = joinElements(*this, getOperands());
  if (failed(element))
    return failure();
  return typeOf(getInput()).clone(*element);
}

ParameterHint BatchNormOp::hintParameter(unsigned index) {
  if (!index)
    return {};
  ArrayRef<int64_t> input = shapeOf(getInput());
  bool isScale = index == 1, isVariance = index == 4;
  return {Ints{input.size() > 1 ? input[1] : 1},
          isVariance ? Element::of(getInput()).scalar
                     : getElementTypeOrSelf(getInput()),
          isScale || isVariance ? "ones" : "zeros"};
}

Inferred inferPool(Operation *op) {
  if (failed(requireRank(op, 3, 5)))
    return failure();
  Options options(op);
  SmallVector<Axis> axes = options.window();
  for (const Axis &axis : axes)
    if (std::max(axis.before, axis.after) >= axis.taps)
      options.error() << "pads by " << std::max(axis.before, axis.after)
                      << ", which leaves a window of " << axis.taps
                      << " with no data";
  if (options.failed())
    return failure();
  Ints shape(shapeOf(op->getOperand(0)).take_front(2));
  for (const Axis &axis : axes)
    shape.push_back(axis.outputs());
  return typeOf(op->getOperand(0)).clone(shape);
}

Inferred inferAdaptivePool(Operation *op) {
  if (failed(requireRank(op, 3, 5)))
    return failure();
  Options options(op);
  RankedTensorType type = typeOf(op->getOperand(0));
  Ints shape(type.getShape().take_front(2));
  shape.append(options.integers("size", type.getRank() - 2, std::nullopt, 1));
  double outputs = 1;
  for (int64_t size : llvm::drop_begin(shape, 2))
    outputs *= double(size);
  if (outputs > maxAdaptiveOutputs)
    options.error() << "has more than " << maxAdaptiveOutputs
                    << " outputs for each channel";
  if (options.failed())
    return failure();
  return type.clone(shape);
}

} // namespace hc
