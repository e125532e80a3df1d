// Ops are visited from last to first. Each joins the group of its users, unless
// that would compute an element twice; then it starts a group of its own. Light
// ops are the exception: each user computes them again.

#include "lib/Codegen/Fusion.h"
#include "lib/Codegen/Layout.h"
#include "lib/Codegen/LightOps.h"
#include "lib/Conversion/Stages.h"
#include "lib/Transforms/Layer.h"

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
  /// That window takes vectors of pixels.
  bool pixels = false;
  /// That window is a matrix product's, which reads lines of this length.
  int64_t line = 0;
  /// A reduction or a butterfly lies on the way to the root.
  bool reduced = false;
  int depth = 0, guards = 0;
  /// In step with a pool of these windows, instead of with the root.
  ArrayRef<int64_t> pool;
  /// The last op that changed the index on the way from the root, and how. Uses
  /// in one kernel that agree on this read the same elements.
  std::pair<Operation *, AffineMap> frame;

  bool sharesKernel(const Use &other) const {
    return group == other.group && packing == other.packing &&
           pool == other.pool;
  }
  void absorb(const Use &other) {
    reach = std::max(reach, other.reach);
    depth = std::max(depth, other.depth);
    guards = std::max(guards, other.guards);
    if (other.window)
      line = !window || line == other.line ? other.line : 0;
    window |= other.window;
    pixels |= other.pixels;
    reduced |= other.reduced;
  }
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
  if (isa_and_present<tensor::ConcatOp>(op) &&
      stageOf(*op->user_begin()) != stage::pass)
    return int(llvm::Log2_64_Ceil(op->getNumOperands()));
  return isa_and_present<tensor::PadOp>(op);
}

bool isSupported(Operation *op) {
  if (auto generic = dyn_cast<linalg::GenericOp>(op))
    return llvm::all_of(generic.getBody()->without_terminator(),
                        [&](Operation &inner) {
                          return isa<linalg::IndexOp>(inner) ||
                                 (isa<tensor::ExtractOp>(inner) &&
                                  stageOf(op) == stage::gather) ||
                                 isa<arith::ArithDialect, math::MathDialect>(
                                     inner.getDialect());
                        });
  return isa<arith::ConstantOp, linalg::FillOp, tensor::EmptyOp, tensor::PadOp,
             tensor::ConcatOp, tensor::ExtractSliceOp, func::ReturnOp>(op);
}

Reach reachOf(OpOperand &operand, bool isOutput) {
  auto generic = dyn_cast<linalg::GenericOp>(operand.getOwner());
  if (!generic)
    return Reach::Once;
  if (stageOf(generic) == stage::gather &&
      operand.getOperandNumber() < generic.getNumResults())
    return Reach::Repeated;
  if (stageOf(generic) == stage::scan ||
      (stageOf(generic) == stage::scatterAdd && generic.isDpsInit(&operand)))
    return Reach::Once;
  if (generic.getMatchingIndexingMap(&operand).isIdentity() &&
      generic.getIndexingMapsArray().back().isIdentity())
    return Reach::InStep;
  // The op that interleaves a result's components has one more axis than they.
  AffineMap map = generic.getMatchingIndexingMap(&operand);
  if (isOutput && !reduces(generic) && map.getNumDims() &&
      map ==
          AffineMap::getMultiDimIdentityMap(map.getNumDims(), map.getContext())
              .getMajorSubMap(map.getNumDims() - 1))
    return Reach::InStep;
  double points = 1;
  for (int64_t size : generic.getStaticLoopRanges())
    points *= double(size);
  if (stageOf(generic) == stage::scatterAdd)
    points /= double(generic.getStaticLoopRanges().back());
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
bool canStore(Operation *op, const Group &group, bool toCaller) {
  constexpr int64_t leastChannels = 16, leastPixels = 64;
  ArrayRef<int64_t> shape = shapeOf(op->getResult(0));
  auto layer = stageOf(op) == stage::finish
                   ? Contraction::match(cast<linalg::GenericOp>(op))
                   : std::nullopt;
  if (outputsAlongPixels(op))
    return !group.feedsWindow && !group.window;
  if (group.feedsPixels)
    return false;
  if (layer && layer->columnAxis() == 0)
    return !toCaller;
  if (!group.transposes)
    return group.window || shape == shapeOf(group.root->getResult(0));
  return layer && layer->resultChain.empty() &&
         shapeOf(layer->weights[0])[0] >= leastChannels &&
         ShapedType::getNumElements(shape.drop_front(2)) >= leastPixels;
}

/// Whether the kernel can be built around a running sum, or a pass of a Fourier
/// transform.
bool canBuildAround(const Use &use) {
  return use.reach == Reach::InStep && use.pool.empty() && !use.group->layer &&
         !use.group->window && !use.group->reduction && !use.group->radix &&
         !use.group->scan;
}

/// The length of the lines that a matrix product on the CPU can read wherever
/// they lie, or else 0.
int64_t lineOf(Contraction &layer) {
  // Lines this far apart would compete for a few sets of the cache.
  constexpr int64_t conflictBytes = 2048;
  ArrayRef<int64_t> shape = shapeOf(layer.dataWindow.getResult(0));
  int64_t line = layer.columnAxis() ? shape.back() : shape.front();
  int64_t bytes = line * layer.dataWindow.getNumResults() *
                  Element::of(layer.data[0]).scalar.getIntOrFloatBitWidth() / 8;
  bool isMatrix = shapeOf(layer.dataWindow.getOperand(0)).size() == 2;
  return isMatrix && bytes % conflictBytes &&
                 !layer.finish->getParentOfType<ModuleOp>()->hasAttr(
                     gathersAttr)
             ? line
             : 0;
}

/// Whether a view moves whole lines of its source's last axis.
bool keepsLines(linalg::GenericOp view, int64_t line) {
  Value source = view->getOperand(0);
  ArrayRef<AffineExpr> index = view.getIndexingMapsArray()[0].getResults();
  // An argument's components are interleaved.
  if (isa<BlockArgument>(source) && view.getNumResults() == 2 &&
      view->getOperand(1) == source)
    index = index.drop_back();
  else if (!isa<BlockArgument>(source) &&
           !source.getDefiningOp<linalg::GenericOp>())
    return false;
  AffineExpr last = getAffineDimExpr(view.getNumLoops() - 1, view.getContext());
  return !index.empty() &&
         (index.back() == last || (index.back() == last % line &&
                                   shapeOf(source)[index.size() - 1] == line));
}

class Grouper {
public:
  Grouper(func::FuncOp function, const Signature &signature)
      : body(function.front()), channelsLast(orientWindows(function)),
        light(findLightOps(body)) {
    perCall.insert_range(body.getArguments().take_front(
        signature.isStateful ? body.getNumArguments()
                             : signature.inputs.size()));
    for (Value output : body.getTerminator()->getOperands().take_front(
             signature.outputs.size()))
      outputs.insert(output.getDefiningOp());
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
    for (Value argument : body.getArguments())
      for (const Use &use : uses[argument])
        use.group->reads.try_emplace(argument, true).first->second &=
            use.reach == Reach::InStep && !use.packing && use.pool.empty();
    return std::vector<Group>(groups.rbegin(), groups.rend());
  }

private:
  bool isAtLoad(Value tensor) const { return !perCall.contains(tensor); }

  /// Whether a window can read through `op`, as it does through padding.
  bool isTransparent(Operation *op, const Use &use) const {
    auto generic = dyn_cast<linalg::GenericOp>(op);
    if (!generic)
      return isa<tensor::PadOp>(op);
    if (use.line)
      return onlyMoves(op) && stageOf(op).empty() &&
             generic.getNumDpsInputs() && !channelsLast.contains(op) &&
             keepsLines(generic, use.line);
    if (!use.pixels || !onlyMoves(op) || channelsLast.contains(op) ||
        !generic.getNumDpsInputs())
      return false;
    Value source = op->getOperand(0);
    return isa<BlockArgument>(source) ||
           (source.getDefiningOp<linalg::GenericOp>() &&
            generic.getIndexingMapsArray()[0].isIdentity());
  }

  /// One use for each time that `op` would be computed. Planes that go the same
  /// number of times to one kernel are computed together.
  SmallVector<Use> countCopies(Operation *op) {
    SmallVector<Use> copies;
    for (Value result : op->getResults()) {
      SmallVector<bool> taken(copies.size());
      for (const Use &use : uses[result]) {
        size_t i = 0;
        while (i < taken.size() && (taken[i] || !copies[i].sharesKernel(use)))
          ++i;
        if (i == taken.size()) {
          copies.push_back(use);
          continue;
        }
        taken[i] = true;
        copies[i].absorb(use);
        if (copies[i].frame != use.frame)
          copies[i].frame = {
              op, AffineMap::getConstantMap(int64_t(i), op->getContext())};
      }
    }
    return copies;
  }

  /// The uses under which `op` is computed if it is fused, or nothing if it
  /// needs memory.
  std::optional<SmallVector<Use>> fuse(Operation *op) {
    SmallVector<Use> copies = countCopies(op);
    if (!isa<linalg::GenericOp>(op) || stageOf(op) == stage::butterfly)
      return copies;
    if (stageOf(op) == stage::scatterAdd)
      return std::nullopt;
    Use merged = copies[0];
    int guards =
        op->getNumOperands() ? guardsOf(op->getOperand(0).getDefiningOp()) : 0;
    for (const Use &use : copies) {
      merged.absorb(use);
      if (use.atLoad != isAtLoad(op->getResult(0)))
        return std::nullopt;
    }
    if ((merged.window && !isTransparent(op, merged)) ||
        merged.depth > maxDepth ||
        ((merged.reduced || merged.packing) && reduces(op)) ||
        merged.guards + guards > maxGuards)
      return std::nullopt;
    if (llvm::is_contained({stage::pass, stage::scan}, stageOf(op)))
      return copies.size() == 1 && canBuildAround(merged)
                 ? std::optional(copies)
                 : std::nullopt;
    bool isFree = onlyMoves(op) && stageOf(op) != stage::finish;
    if (!isFree && merged.reach == Reach::Repeated)
      return std::nullopt;
    if (isFree || light.contains(op))
      return copies.size() > maxCopies ? std::nullopt : std::optional(copies);
    if (copies.size() > 1)
      return std::nullopt;
    // A kernel is built around one layer or one window, or a layer and its
    // pool.
    bool pools = stageOf(op) == stage::finish && !merged.pool.empty() &&
                 canPool(op, merged.pool);
    if (llvm::is_contained({stage::finish, stage::window}, stageOf(op)) &&
        (merged.reach != Reach::InStep || merged.group->layer ||
         merged.group->radix || merged.group->scan ||
         !canStore(op, *merged.group, outputs.contains(merged.group->root)) ||
         (merged.group->window && !pools)))
      return std::nullopt;
    return SmallVector{merged};
  }

  void passOn(OpOperand &operand, Use use, unsigned copy = 0) {
    Operation *op = operand.getOwner();
    ++use.depth;
    bool isButterfly = stageOf(op) == stage::butterfly;
    use.reduced |= reduces(op) || isButterfly;
    auto generic = dyn_cast<linalg::GenericOp>(op);
    Reach reach = reachOf(operand, outputs.contains(op));
    // Between them, the inputs of a butterfly read each element once.
    if (isButterfly)
      use.frame = {op, AffineMap::get(op->getContext())};
    else if (reach != Reach::InStep)
      use.frame = {op, generic
                           ? generic.getMatchingIndexingMap(&operand)
                           : AffineMap::getConstantMap(
                                 operand.getOperandNumber(), op->getContext())};
    auto pool = op->getAttrOfType<DenseI64ArrayAttr>(poolAttr);
    if (pool && !outputsAlongPixels(op)) {
      use.pool = pool;
    } else {
      use.reach = std::max(use.reach, reach);
      if (!use.window || !isTransparent(op, use)) {
        use.window = stageOf(op) == stage::window && !use.packing;
        use.pixels = outputsAlongPixels(op);
        use.line =
            inLayers.contains(op) && use.window ? lineOf(*use.group->layer) : 0;
      }
      use.guards += guardsOf(op);
      use.group->hasGuards |= use.guards > 0;
    }
    // An op that is computed twice in a kernel reads at two indices.
    if (copy && reach != Reach::InStep)
      use.frame.second = use.frame.second.shiftSymbols(copy);
    for (Use &known : uses[operand.get()])
      if (known.sharesKernel(use) && known.frame == use.frame)
        return known.absorb(use);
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

    std::optional<SmallVector<Use>> own = isReturned ? std::nullopt : fuse(op);
    auto generic = dyn_cast<linalg::GenericOp>(op);
    if (!own) {
      if (!generic)
        return failure();
      Group &group = groups.emplace_back(Group{generic});
      group.atLoad = isAtLoad(op->getResult(0));
      ArrayRef<int64_t> shape = shapeOf(op->getResult(0));
      for (const Use &use : all) {
        group.persists |= group.atLoad && !use.atLoad;
        bool wantsLast = use.pixels || (use.line && shape.size() > 2);
        group.feedsWindow |= use.window && !wantsLast;
        group.feedsPixels |= wantsLast;
      }
      group.transposes = outputs.contains(op) && shape.size() > 2 &&
                         shape[1] > 1 &&
                         ShapedType::getNumElements(shape.drop_front(2)) > 1;
      own = {{&group, Reach::InStep, group.atLoad}};
    }
    if (stageOf(op) == stage::window)
      own->front().group->window = generic;
    if (stageOf(op) == stage::scan)
      own->front().group->scan = generic;
    if (reduces(op) && own->front().reach == Reach::InStep &&
        own->front().pool.empty() && !own->front().packing)
      own->front().group->reduction = generic;
    if (stageOf(op) == stage::pass) {
      auto pieces = op->getOperand(0).getDefiningOp<tensor::ConcatOp>();
      if (!pieces)
        return failure();
      own->front().group->radix = pieces.getNumOperands();
      own->front().group->passAxis = pieces.getDim();
    }
    if (stageOf(op) == stage::finish)
      own->front().group->pool = own->front().pool;
    for (OpOperand &operand : op->getOpOperands())
      if (isa<RankedTensorType>(operand.get().getType()))
        for (auto [copy, use] : llvm::enumerate(*own))
          passOn(operand, use, copy);
    return stageOf(op) == stage::finish ? addLayer(generic, *own->front().group)
                                        : success();
  }

  Block &body;
  DenseSet<Value> perCall;
  DenseSet<Operation *> channelsLast, light, inLayers, outputs;
  DenseMap<Value, SmallVector<Use, 1>> uses;
  std::deque<Group> groups;
};

} // namespace

FailureOr<std::vector<Group>> formGroups(func::FuncOp function,
                                         const Signature &signature) {
  return Grouper(function, signature).run();
}

} // namespace hc
