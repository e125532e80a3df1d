// Ops are visited from last to first. Each joins the group of its users, unless
// that would compute an element twice; then it starts a group of its own.

#include "lib/Codegen/Fusion.h"
#include "lib/Conversion/Stages.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace hc {
namespace {

/// Limits on what is fused, which keep kernels small for any graph.
constexpr int maxDepth = 32, maxGuards = 3;
constexpr size_t maxCopies = 8;

/// How the kernel of a group goes through a tensor.
enum class Reach { InStep, Once, Repeated };

struct Use {
  Group *group;
  Reach reach = Reach::InStep;
  bool atLoad = false;
  /// It packs a layer's weights, which is a kernel of its own.
  bool packing = false;
  /// A sliding window reads the tensor, with at most padding in between.
  bool window = false;
  /// A reduction lies on the way to the root.
  bool reduced = false;
  int depth = 0, guards = 0;
  /// In step with a pool of these windows, instead of with the root.
  ArrayRef<int64_t> pool;
};

bool onlyMoves(Operation *op) {
  auto generic = dyn_cast<linalg::GenericOp>(op);
  return !generic || llvm::hasSingleElement(*generic.getBody());
}

bool reduces(Operation *op) {
  auto generic = dyn_cast<linalg::GenericOp>(op);
  return generic && generic.getNumReductionLoops();
}

/// The nested tests that it takes to find an element of `op`.
int guardsOf(Operation *op) {
  if (isa_and_present<tensor::ConcatOp>(op))
    return int(llvm::Log2_64_Ceil(op->getNumOperands()));
  return isa_and_present<tensor::PadOp>(op);
}

bool isSupported(Operation *op) {
  if (auto generic = dyn_cast<linalg::GenericOp>(op))
    return llvm::all_of(generic.getBody()->without_terminator(),
                        [](Operation &inner) {
                          return isa<arith::ArithDialect, math::MathDialect>(
                              inner.getDialect());
                        });
  return isa<arith::ConstantOp, linalg::FillOp, tensor::EmptyOp, tensor::PadOp,
             tensor::ConcatOp, tensor::ExtractSliceOp, tensor::ExpandShapeOp,
             tensor::CollapseShapeOp, func::ReturnOp>(op);
}

Reach reachOf(OpOperand &operand) {
  auto generic = dyn_cast<linalg::GenericOp>(operand.getOwner());
  if (!generic)
    return Reach::Once;
  if (generic.getMatchingIndexingMap(&operand).isIdentity() &&
      generic.getIndexingMapsArray().back().isIdentity())
    return Reach::InStep;
  // The op that interleaves a result's components has one more axis than they.
  AffineMap map = generic.getMatchingIndexingMap(&operand);
  if (llvm::any_of(generic->getUsers(), llvm::IsaPred<func::ReturnOp>) &&
      map ==
          AffineMap::getMultiDimIdentityMap(map.getNumDims(), map.getContext())
              .getMajorSubMap(map.getNumDims() - 1))
    return Reach::InStep;
  double points = 1;
  for (int64_t size : generic.getStaticLoopRanges())
    points *= double(size);
  return points > double(typeOf(operand.get()).getNumElements())
             ? Reach::Repeated
             : Reach::Once;
}

/// Whether each tile of the layer that ends in `finish` holds whole windows.
bool canPool(Operation *finish, ArrayRef<int64_t> pool) {
  std::optional<Contraction> layer =
      Contraction::match(cast<linalg::GenericOp>(finish));
  if (!layer || layer->resultChain.size() != pool.size())
    return false;
  // With dilation, a tile's outputs are not neighbours.
  AffineMap map = layer->scatter.getIndexingMapsArray().back();
  Ints point(map.getNumDims(), 0);
  std::fill_n(point.begin() + 2, pool.size(), 1);
  for (auto [transform, size, step] :
       llvm::zip(layer->resultChain, pool,
                 llvm::to_vector(llvm::drop_begin(map.compose(point), 2))))
    if (transform.matrix.rows() % size || step != 1)
      return false;
  return true;
}

/// A layer or a window works along channels. Only a direct layer, whose rows
/// are consecutive pixels, can transpose that into the caller's layout as it
/// goes.
bool canStore(Operation *op, const Group &group) {
  constexpr int64_t leastChannels = 16, leastPixels = 64;
  ArrayRef<int64_t> shape = shapeOf(op->getResult(0));
  if (!group.transposes)
    return group.window || shape == shapeOf(group.root->getResult(0));
  auto layer = stageOf(op) == stage::finish
                   ? Contraction::match(cast<linalg::GenericOp>(op))
                   : std::nullopt;
  return layer && layer->resultChain.empty() &&
         shapeOf(layer->weights[0])[0] >= leastChannels &&
         ShapedType::getNumElements(shape.drop_front(2)) >= leastPixels;
}

class Grouper {
public:
  Grouper(func::FuncOp function, size_t inputs) : body(function.front()) {

    perCall.insert_range(body.getArguments().take_front(inputs));
    for (Operation &op : body)
      if (llvm::any_of(op.getOperands(),
                       [&](Value v) { return perCall.contains(v); }))
        perCall.insert_range(op.getResults());
    perCall.insert_range(body.getTerminator()->getOperands());
  }

  FailureOr<std::vector<Group>> run() {
    for (Operation &op : llvm::reverse(body))
      if (!isSupported(&op) || failed(visit(&op)))
        return op.emitOpError("is not as --convert-hc-to-linalg leaves it");
    return std::vector<Group>(groups.rbegin(), groups.rend());
  }

private:
  bool isAtLoad(Value tensor) const { return !perCall.contains(tensor); }

  /// The uses under which `op` is computed if it is fused, or nothing if it
  /// needs memory.
  std::optional<SmallVector<Use>> fuse(Operation *op, ArrayRef<Use> all) {
    SmallVector<Use> distinct;
    bool repeats = false;
    for (Value result : op->getResults()) {
      ArrayRef<Use> own = uses[result];
      repeats |= own.size() > 1 && llvm::any_of(own, [](Use use) {
                   return use.reach != Reach::InStep;
                 });
      if (own.size() > distinct.size())
        distinct.assign(own);
    }
    if (!isa<linalg::GenericOp>(op))
      return distinct;

    Use merged = all[0];
    bool oneKernel = true;
    for (const Use &use : all) {
      if (use.window || use.depth > maxDepth || (use.reduced && reduces(op)) ||
          use.guards + guardsOf(op->getOperand(0).getDefiningOp()) >
              maxGuards ||
          use.atLoad != isAtLoad(op->getResult(0)))
        return std::nullopt;
      oneKernel &= use.group == merged.group && use.packing == merged.packing &&
                   use.pool == merged.pool;
      merged.reach = std::max(merged.reach, use.reach);
      merged.depth = std::max(merged.depth, use.depth);
      merged.guards = std::max(merged.guards, use.guards);
      merged.reduced |= use.reduced;
    }
    if (onlyMoves(op) && stageOf(op) != stage::finish) {
      if (oneKernel && !repeats)
        return SmallVector{merged};
      // The planes may go to different kernels.
      distinct.clear();
      for (Value result : op->getResults())
        for (auto [i, use] : llvm::enumerate(uses[result]))
          if (i >= distinct.size() || distinct[i].group != use.group ||
              distinct[i].packing != use.packing ||
              distinct[i].reach != use.reach || distinct[i].pool != use.pool)
            distinct.push_back(use);
      return distinct.size() > maxCopies ? std::nullopt
                                         : std::optional(distinct);
    }
    if (!oneKernel || repeats || merged.reach == Reach::Repeated)
      return std::nullopt;
    // A kernel is built around one layer or one window, or a layer and its
    // pool.
    bool pools = stageOf(op) == stage::finish && !merged.pool.empty() &&
                 canPool(op, merged.pool);
    if (llvm::is_contained({stage::finish, stage::window}, stageOf(op)) &&
        (merged.reach != Reach::InStep || merged.group->layer ||
         !canStore(op, *merged.group) || (merged.group->window && !pools)))
      return std::nullopt;
    return SmallVector{merged};
  }

  void passOn(OpOperand &operand, Use use) {
    Operation *op = operand.getOwner();
    ++use.depth;
    use.reduced |= reduces(op);
    if (auto pool = op->getAttrOfType<DenseI64ArrayAttr>(poolAttr)) {
      use.pool = pool;
      return uses[operand.get()].push_back(use);
    }
    use.reach = std::max(use.reach, reachOf(operand));
    use.window = isa<tensor::PadOp>(op)
                     ? use.window
                     : stageOf(op) == stage::window && !use.packing;
    use.guards += guardsOf(op);
    uses[operand.get()].push_back(use);
  }

  LogicalResult addLayer(linalg::GenericOp finish, Group &group) {
    group.layer = Contraction::match(finish);
    if (!group.layer)
      return failure();
    Contraction &layer = *group.layer;
    inLayers.insert_range(layer.ops);
    group.weightsAtLoad = isAtLoad(layer.weights[0]);
    for (OpOperand *input : layer.dataWindow.getDpsInputOperands())
      passOn(*input, {&group, Reach::Once, group.atLoad});
    for (OpOperand *input : layer.weightWindow.getDpsInputOperands())
      passOn(*input, {&group, Reach::Once, group.weightsAtLoad, true});
    return success();
  }

  LogicalResult visit(Operation *op) {
    if (inLayers.contains(op) || isa<func::ReturnOp>(op))
      return success();
    SmallVector<Use> all;
    for (Value result : op->getResults())
      all.append(uses[result]);
    bool isReturned = llvm::is_contained(op->getUsers(), body.getTerminator());
    if (all.empty() && !isReturned)
      return success();

    std::optional<SmallVector<Use>> own =
        isReturned ? std::nullopt : fuse(op, all);
    auto generic = dyn_cast<linalg::GenericOp>(op);
    if (!own) {
      if (!generic)
        return failure();
      Group &group = groups.emplace_back(Group{generic});
      group.atLoad = isAtLoad(op->getResult(0));
      for (const Use &use : all) {
        group.persists |= group.atLoad && !use.atLoad;
        group.feedsWindow |= use.window;
      }
      ArrayRef<int64_t> shape = shapeOf(op->getResult(0));
      group.transposes = isReturned && shape.size() > 2 && shape[1] > 1 &&
                         ShapedType::getNumElements(shape.drop_front(2)) > 1;
      own = {{&group, Reach::InStep, group.atLoad}};
    }
    if (stageOf(op) == stage::window)
      own->front().group->window = generic;
    if (stageOf(op) == stage::finish)
      own->front().group->pool = own->front().pool;
    for (OpOperand &operand : op->getOpOperands())
      if (isa<RankedTensorType>(operand.get().getType()))
        for (const Use &use : *own)
          passOn(operand, use);
    return stageOf(op) == stage::finish ? addLayer(generic, *own->front().group)
                                        : success();
  }

  Block &body;
  DenseSet<Value> perCall;
  DenseSet<Operation *> inLayers;
  DenseMap<Value, SmallVector<Use, 1>> uses;
  std::deque<Group> groups;
};

} // namespace

FailureOr<std::vector<Group>> formGroups(func::FuncOp function, size_t inputs) {
  return Grouper(function, inputs).run();
}

} // namespace hc
