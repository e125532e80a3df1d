#include "lib/Codegen/Contiguity.h"
#include "lib/Codegen/Evaluator.h"
#include "lib/Conversion/Stages.h"

namespace hc {
namespace {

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

/// Finds the axis along which a tensor's largest operand in memory is
/// contiguous. Of equally large ones, it prefers one with its channels there.
class AxisFinder {
public:
  struct Vote {
    std::optional<size_t> axis;
    int64_t elements = 0;
    /// A reduction on the way has taken that axis.
    bool isReduced = false;

    auto rank() const { return std::pair(elements, axis == 1); }
  };

  explicit AxisFinder(const Program &program) : program(program) {}

  Vote ask(Operation *op) {
    if (auto known = votes.find(op); known != votes.end())
      return known->second;
    if (outputsAlongPixels(op))
      return {shapeOf(op->getResult(0)).size() - 1, maxElements};
    auto generic = dyn_cast<linalg::GenericOp>(op);
    Vote best;
    for (auto [i, input] : llvm::enumerate(
             generic ? ValueRange(generic.getInputs()) : op->getOperands())) {
      if (!isa<RankedTensorType>(input.getType()))
        continue;
      Vote vote = ask(input);
      vote.isReduced |= generic && reducedAxis(generic);
      // A gather reads along its axis as a pad does, if less evenly.
      if (vote.axis && !isa<tensor::PadOp, tensor::ConcatOp>(op) &&
          (stageOf(op) != stage::gather || vote.axis != markedAxis(op)))
        vote.axis = follow(op, i, *vote.axis);
      if (vote.rank() > best.rank())
        best = vote;
    }
    return votes[op] = best;
  }

  std::optional<size_t> reducedAxis(linalg::GenericOp op) {
    constexpr int64_t leastTerms = 8;
    if (!op.getNumReductionLoops() || !stageOf(op).empty() ||
        op.getNumDpsInputs() != op.getNumResults() ||
        !op.getIndexingMapsArray()[0].isIdentity())
      return std::nullopt;
    std::optional<size_t> axis = ask(op.getOperand(0)).axis;
    if (!axis || op.getIndexingMapsArray().back().isFunctionOfDim(*axis) ||
        shapeOf(op.getOperand(0))[*axis] < leastTerms)
      return std::nullopt;
    return axis;
  }

private:
  Vote ask(Value tensor) {
    if (!program.placements.contains(tensor))
      return ask(tensor.getDefiningOp());
    return {innermostAxis(tensor, program), typeOf(tensor).getNumElements()};
  }

  static std::optional<size_t> follow(Operation *op, size_t input,
                                      size_t axis) {
    auto generic = dyn_cast<linalg::GenericOp>(op);
    ArrayRef<int64_t> shape = shapeOf(op->getResult(0));
    if (stageOf(op) == stage::scan)
      return axis;
    AffineMap from =
        generic ? generic.getIndexingMapsArray()[input] : viewMap(op);
    AffineMap to =
        generic
            ? generic.getIndexingMapsArray().back()
            : AffineMap::getMultiDimIdentityMap(shape.size(), op->getContext());
    // Interleaved components are as good as contiguous along the axis before.
    while (axis && (isa<AffineConstantExpr>(from.getResult(axis)) ||
                    shapeOf(op->getOperand(input))[axis] == 1))
      --axis;
    return axisMoving(from.getResult(axis), to, shape);
  }

  const Program &program;
  DenseMap<Operation *, Vote> votes;
};

} // namespace

std::optional<size_t> innermostAxis(Value tensor, const Program &program) {
  std::optional<size_t> inner;
  ArrayRef<int64_t> strides = program.placements.at(tensor).strides;
  for (auto [axis, size] : llvm::enumerate(shapeOf(tensor)))
    if (size > 1 && strides[axis] &&
        (!inner || strides[axis] < strides[*inner]))
      inner = axis;
  return inner;
}

std::optional<size_t> cheapestAxis(Operation *op, const Program &program,
                                   int64_t negligible) {
  AxisFinder::Vote vote = AxisFinder(program).ask(op);
  return vote.elements > negligible ? vote.axis : std::nullopt;
}

std::optional<size_t> contiguousReduction(linalg::GenericOp op,
                                          const Program &program) {
  return AxisFinder(program).reducedAxis(op);
}

bool reducesContiguousTerms(Operation *root, const Program &program) {
  return AxisFinder(program).ask(root).isReduced;
}

bool areOneAxis(Value start, size_t slow, size_t fast, const Program &program,
                Operation *root) {
  using Task = std::tuple<Value, size_t, size_t>;
  llvm::SetVector<Task> tasks;
  tasks.insert({start, slow, fast});
  for (size_t i = 0; i < tasks.size(); ++i) {
    auto [tensor, outer, inner] = tasks[i];
    if (auto place = program.placements.find(tensor);
        place != program.placements.end()) {
      if ((place->second.block && (!outer || !inner)) ||
          place->second.strides[outer] !=
              place->second.strides[inner] * shapeOf(tensor)[inner])
        return false;
      if (!root || tensor.getDefiningOp() != root)
        continue;
    }
    if (Operation *view = tensor.getDefiningOp();
        isa_and_present<tensor::ConcatOp, tensor::PadOp,
                        tensor::ExtractSliceOp>(view)) {
      // An axis that keeps its size is passed through as it is.
      for (Value source : view->getOperands()) {
        if (shapeOf(source)[outer] != shapeOf(tensor)[outer] ||
            shapeOf(source)[inner] != shapeOf(tensor)[inner])
          return false;
        tasks.insert({source, outer, inner});
      }
      continue;
    }
    auto op = tensor.getDefiningOp<linalg::GenericOp>();
    if (!op || op.hasIndexSemantics())
      return false;
    AffineMap result = op.getIndexingMapsArray().back();
    auto slowLoop = dyn_cast<AffineDimExpr>(result.getResult(outer)),
         fastLoop = dyn_cast<AffineDimExpr>(result.getResult(inner));
    if (!slowLoop || !fastLoop)
      return false;
    for (auto [input, map] :
         llvm::zip(op.getInputs(), op.getIndexingMapsArray())) {
      auto uses = [&](AffineDimExpr loop) {
        return llvm::count_if(map.getResults(), [&](AffineExpr expr) {
          return expr.isFunctionOfDim(loop.getPosition());
        });
      };
      if (!uses(slowLoop) && !uses(fastLoop))
        continue;
      auto a = map.getResultPosition(slowLoop),
           b = map.getResultPosition(fastLoop);
      if (!a || !b || uses(slowLoop) + uses(fastLoop) > 2 ||
          shapeOf(input)[*b] != shapeOf(tensor)[inner])
        return false;
      tasks.insert({input, *a, *b});
    }
  }
  return true;
}

} // namespace hc
