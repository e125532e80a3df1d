// Chooses the order of each tensor's axes in memory.
//
// Around layers the channels are innermost, with the planes of a pixel side by
// side. Any other tensor keeps the innermost axis of its operands.

#include "lib/Codegen/Evaluator.h"
#include "lib/Codegen/Fusion.h"

#include "lib/Schedule/Axis.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace hc {
namespace {

std::optional<size_t> innermostAxis(Value tensor, const Program &program) {
  auto place = program.placements.find(tensor);
  if (place == program.placements.end())
    return cheapestAxis(tensor.getDefiningOp(), program);
  std::optional<size_t> best;
  ArrayRef<int64_t> strides = place->second.strides;
  for (auto [axis, size] : llvm::enumerate(shapeOf(tensor)))
    if (size > 1 && (!best || strides[axis] < strides[*best]))
      best = axis;
  return best;
}

/// The last axis of the result that `expr` steps through.
std::optional<size_t> axisMoving(AffineExpr expr, AffineMap result,
                                 ArrayRef<int64_t> shape) {
  for (size_t axis = shape.size(); axis--;) {
    auto loop = dyn_cast<AffineDimExpr>(result.getResult(axis));
    if (loop && shape[axis] > 1 && expr.isFunctionOfDim(loop.getPosition()))
      return axis;
  }
  return std::nullopt;
}

void placeWhole(Value tensor, Space space, size_t number, Program &program) {
  RankedTensorType type = typeOf(tensor);
  program.placements[tensor] = {program.addBuffer(space, type.getElementType(),
                                                  type.getNumElements(),
                                                  int64_t(number)),
                                0, computeStrides(type.getShape())};
}

void placeRoot(const Group &group, int64_t vectorBytes, Program &program) {
  linalg::GenericOp root = group.root;
  RankedTensorType type = typeOf(root.getResult(0));
  ArrayRef<int64_t> shape = type.getShape();
  bool channelsLast = group.layer || (group.feedsWindow && !group.persists);
  std::optional<size_t> inner;
  if (channelsLast && shape.size() > 1 && shape[1] > 1)
    inner = 1;
  else if (!group.persists)
    inner = cheapestAxis(root, program);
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

std::optional<size_t> cheapestAxis(Operation *op, const Program &program) {
  auto generic = dyn_cast<linalg::GenericOp>(op);
  ValueRange inputs =
      generic ? ValueRange(generic.getInputs()) : op->getOperands();
  if (inputs.empty() || !isa<RankedTensorType>(inputs[0].getType()))
    return std::nullopt;
  if (isa<tensor::PadOp, tensor::ConcatOp>(op))
    return innermostAxis(inputs[0], program);

  // The largest operand matters most.
  auto count = [](Value tensor) { return typeOf(tensor).getNumElements(); };
  size_t largest = 0;
  for (size_t i = 1; generic && i < inputs.size(); ++i)
    if (count(inputs[i]) > count(inputs[largest]))
      largest = i;
  std::optional<size_t> axis = innermostAxis(inputs[largest], program);
  if (!axis)
    return std::nullopt;
  ArrayRef<int64_t> shape = shapeOf(op->getResult(0));
  AffineMap from =
      generic ? generic.getIndexingMapsArray()[largest] : viewMap(op);
  AffineMap to = generic ? generic.getIndexingMapsArray().back()
                         : AffineMap::getMultiDimIdentityMap(shape.size(),
                                                             op->getContext());
  // Interleaved components are as good as contiguous along the axis before.
  while (*axis && (isa<AffineConstantExpr>(from.getResult(*axis)) ||
                   shapeOf(inputs[largest])[*axis] == 1))
    --*axis;
  return axisMoving(from.getResult(*axis), to, shape);
}

bool areOneAxis(Operation *root, size_t slow, size_t fast,
                const Program &program) {
  using Task = std::tuple<Value, size_t, size_t>;
  llvm::SetVector<Task> tasks;
  tasks.insert({root->getResult(0), slow, fast});
  for (size_t i = 0; i < tasks.size(); ++i) {
    auto [tensor, outer, inner] = tasks[i];
    if (auto place = program.placements.find(tensor);
        place != program.placements.end()) {
      if (place->second.strides[outer] !=
          place->second.strides[inner] * shapeOf(tensor)[inner])
        return false;
      if (i)
        continue;
    }
    auto op = tensor.getDefiningOp<linalg::GenericOp>();
    if (!op || !op.getIndexingMapsArray().back().isIdentity())
      return false;
    for (auto [input, map] :
         llvm::zip(op.getInputs(), op.getIndexingMapsArray())) {
      if (!map.isFunctionOfDim(outer) && !map.isFunctionOfDim(inner))
        continue;
      auto a = map.getResultPosition(getAffineDimExpr(outer, op.getContext()));
      auto b = map.getResultPosition(getAffineDimExpr(inner, op.getContext()));
      if (!a || !b)
        return false;
      tasks.insert({input, *a, *b});
    }
  }
  return true;
}

void placeTensors(func::FuncOp function, size_t inputs, ArrayRef<Group> groups,
                  int64_t vectorBytes, Program &program) {

  for (auto [i, argument] : llvm::enumerate(function.getArguments()))
    placeWhole(argument, i < inputs ? Space::Input : Space::Parameter,
               i < inputs ? i : i - inputs, program);
  for (auto [i, result] :
       llvm::enumerate(function.front().getTerminator()->getOperands()))
    placeWhole(result, Space::Output, i, program);
  for (const Group &group : groups)
    if (!program.placements.contains(group.root->getResult(0)))
      placeRoot(group, vectorBytes, program);
}

} // namespace hc
