// Around layers the channels are innermost, with the planes of a pixel side by
// side. Around windows that take vectors of pixels, those are. Any other tensor
// keeps the innermost axis of its operands.

#include "lib/Codegen/Layout.h"
#include "lib/Codegen/Contiguity.h"
#include "lib/Codegen/State.h"
#include "lib/Conversion/Stages.h"
#include "lib/Schedule/Axis.h"
#include "lib/Schedule/Pixels.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace hc {
namespace {

void placeWhole(Value tensor, Space space, size_t number, Program &program) {
  RankedTensorType type = typeOf(tensor);
  program.placements[tensor] = {program.addBuffer(space, type.getElementType(),
                                                  type.getNumElements(),
                                                  int64_t(number)),
                                0, computeStrides(type.getShape())};
}

void placeRoot(Group &group, int64_t vectorBytes, Program &program) {
  linalg::GenericOp root = group.root;
  RankedTensorType type = typeOf(root.getResult(0));
  ArrayRef<int64_t> shape = type.getShape();
  bool channelsLast = group.layer || (group.feedsWindow && !group.feedsPixels &&
                                      !group.persists);
  std::optional<size_t> inner;
  size_t channels = group.layer ? group.layer->columnAxis() : 1;
  if (channelsLast && shape.size() > channels && shape[channels] > 1)
    inner = channels;
  else if (!group.persists && !group.feedsPixels)
    inner = cheapestAxis(root, program);
  // The first pass of a transform transposes, so that the others need not.
  if (group.radix && group.radix == shape[group.passAxis] && inner &&
      *inner + 1 == group.passAxis)
    inner = group.passAxis;
  for (size_t axis = shape.size(); axis-- && !inner;)
    if (shape[axis] > 1)
      inner = axis;

  // Rows of more than a vector start on a vector's boundary.
  int64_t lanes = std::max<int64_t>(
      vectorBytes * 8 / std::max(type.getElementTypeBitWidth(), 8U), 1);
  int64_t row = inner ? shape[*inner] : 1;
  row = row > lanes ? roundUp(row, lanes) : row;
  int64_t size = row * root.getNumResults();
  // Otherwise the pixels of a window would compete for a few sets of the cache.
  int64_t line = lanes * 64 / vectorBytes;
  if (channelsLast && size % (16 * line) == 0)
    size += line;
  Ints strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis--;)
    if (axis != inner)
      strides[axis] = std::exchange(size, size * shape[axis]);

  Buffer *buffer =
      program.addBuffer(group.persists ? Space::Packed : Space::Arena,
                        type.getElementType(), size);
  for (OpResult plane : root.getResults())
    program.placements[plane] = {buffer, row * plane.getResultNumber(),
                                 strides};
}

} // namespace

DenseSet<Operation *> orientWindows(func::FuncOp function) {
  constexpr int64_t fullVector = 16;
  DenseSet<Operation *> beforeLayers, channelsLast;
  for (Operation &op : llvm::reverse(function.front()))
    if (stageOf(&op) == stage::products || beforeLayers.contains(&op))
      for (Value operand : op.getOperands())
        beforeLayers.insert(operand.getDefiningOp());
  for (auto &op : function.front()) {
    bool inherits = llvm::any_of(op.getOperands(), [&](Value operand) {
      return channelsLast.contains(operand.getDefiningOp());
    });
    auto window = dyn_cast<linalg::GenericOp>(op);
    bool isWindow = stageOf(&op) == stage::window;
    if (isWindow && !inherits && window.getNumReductionLoops() &&
        !outputsAlongPixels(&op)) {
      ArrayRef<int64_t> shape = shapeOf(op.getResult(0));
      AffineMap map = window.getIndexingMapsArray()[0];
      auto position = [&](int64_t pixel) {
        Ints point(map.getNumDims(), 0);
        point[shape.size() - 1] = pixel;
        return map.compose(point).back();
      };
      int64_t stride = position(1) - position(0), last = shape.back() - 1;
      if (shape.size() > 2 && last && loadsWell(stride) &&
          position(last) == position(0) + last * stride &&
          2 * shape.back() >= std::min(shape[1], fullVector) &&
          (shape[1] < fullVector || !beforeLayers.contains(&op)))
        op.setAttr(pixelsAttr, Builder(&op).getI64IntegerAttr(1));
    }
    if ((inherits || isWindow) && !outputsAlongPixels(&op))
      channelsLast.insert(&op);
  }
  return channelsLast;
}

void placeTensors(func::FuncOp function, const Signature &signature,
                  std::vector<Group> &groups, const Machine &machine,
                  Program &program) {
  size_t inputs = signature.inputs.size();
  for (auto [i, argument] : llvm::enumerate(function.getArguments()))
    if (i < inputs)
      placeWhole(argument, Space::Input, i, program);
    else if (!signature.isStateful)
      placeWhole(argument, Space::Parameter, i - inputs, program);
  ValueRange results = function.front().getTerminator()->getOperands();
  for (auto [i, result] :
       llvm::enumerate(results.take_front(signature.outputs.size())))
    placeWhole(result, Space::Output, i, program);

  State state(function, signature, machine, program);
  state.delayUpdates(groups);
  for (size_t i = 0; i < groups.size(); ++i)
    if (!program.placements.contains(groups[i].root->getResult(0)) &&
        !state.updateInPlace(groups, i))
      placeRoot(groups[i], machine.vectorBytes, program);
}

} // namespace hc
