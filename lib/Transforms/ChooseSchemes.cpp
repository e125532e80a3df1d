#include "lib/Passes.h"
#include "lib/Schedule/Search.h"
#include "lib/Target/CPU/Cpu.h"
#include "lib/Training/Training.h"
#include "lib/Transforms/BatchAxis.h"
#include "lib/Transforms/Decompose.h"
#include "lib/Transforms/Layer.h"

#include <map>

namespace hc {
#define GEN_PASS_DEF_CHOOSESCHEMES
#include "lib/Passes.h.inc"

namespace {

struct Decision {
  Operation *op;
  /// The first is the present choice. Later ones are smaller and slower.
  ArrayRef<Candidate> candidates;
};

double packedBytes(ArrayRef<Decision> decisions) {
  double bytes = 0;
  for (const Decision &decision : decisions)
    bytes += double(decision.candidates[0].weightBytes);
  return bytes;
}

/// Large tiles can take 25 times the declared weights, for the last few percent
/// of speed.
double defaultLimit(ArrayRef<Decision> decisions) {
  double least = 0;
  for (const Decision &decision : decisions)
    least += double(decision.candidates.back().weightBytes);
  return std::max(128e6, 5 * least);
}

/// Makes the change that loses the least time for each byte that it saves.
bool shrink(MutableArrayRef<Decision> decisions) {
  Decision *best = nullptr;
  size_t bestStep = 0;
  double bestPrice = INFINITY;
  for (Decision &decision : decisions)
    for (size_t step = 1; step < decision.candidates.size(); ++step) {
      const Candidate &now = decision.candidates[0],
                      &next = decision.candidates[step];
      double price = (next.cycles - now.cycles) /
                     double(now.weightBytes - next.weightBytes);
      if (price < bestPrice)
        std::tie(best, bestStep, bestPrice) =
            std::tuple(&decision, step, price);
    }
  if (best)
    best->candidates = best->candidates.drop_front(bestStep);
  return best;
}

/// The op that takes the result of `layer` and its elementwise ops, if only one
/// does.
Operation *findConsumer(Operation *layer) {
  Operation *op = layer;
  do {
    if (!op->hasOneUse())
      return nullptr;
    op = *op->user_begin();
  } while (isa<ReluOp, AddOp, MulOp, BatchNormOp, ChangeBasisOp>(op));
  return isa<ConvOp>(layer) ? op : nullptr;
}

/// The windows of a fusible pool that follows `layer`.
std::vector<int64_t> findPool(Operation *layer) {
  Operation *op = findConsumer(layer);
  if (!isa_and_present<AvgPoolOp, MaxPoolOp>(op) ||
      shapeOf(op->getOperand(0)) != shapeOf(layer->getResult(0)))
    return {};
  SmallVector<Axis> axes = Options(op).window();
  std::vector<int64_t> sizes;
  if (isFusiblePool(axes))
    llvm::append_range(sizes, llvm::map_range(axes, std::mem_fn(&Axis::taps)));
  return sizes;
}

/// The tensors that can change from call to call.
DenseSet<Value> findLive(ModuleOp module) {
  DenseSet<Value> live;
  for (auto graph : module.getOps<func::FuncOp>()) {
    live.insert_range(graph.getArguments());
    for (Operation &op : graph.getOps())
      if ((isa<ParamOp>(op) && module->hasAttr(trainingAttr)) ||
          llvm::any_of(op.getOperands(),
                       [&](Value v) { return live.contains(v); }))
        live.insert_range(op.getResults());
  }
  return live;
}

constexpr int64_t maxRows = 4;

/// A dense layer of a few rows, as a sum of elementwise products. That reads
/// weights where they lie, which is worth more than a packing that nothing
/// shares.
Term sumRowProducts(ImplicitLocOpBuilder &builder, Operation *op) {
  Layer layer = describeLayer(op);
  Term input{&builder, op->getOperand(0)},
      weight = input.sibling(op->getOperand(1));
  if (!layer.axes.empty() || layer.groups > 1 || layer.batch > maxRows ||
      op->hasAttr("product") || weight.value.hasNUsesOrMore(maxRows))
    return {};
  Term v = (weight.reshape({layer.outputs, 1, layer.inputs}) *
            input.reshape({layer.batch, layer.inputs}))
               .sum(2)
               .transpose({1, 2, 0})
               .reshape(shapeOf(op->getResult(0)));
  return op->getNumOperands() == 3 ? v + v.sibling(op->getOperand(2)) : v;
}

/// The gradient of those weights, which then goes straight to where they lie.
Term sumOuterProducts(ImplicitLocOpBuilder &builder, ConvFilterOp op) {
  Layer layer = describeLayer(op);
  if (!layer.axes.empty() || layer.groups > 1 || layer.batch > maxRows ||
      op->hasAttr("product"))
    return {};
  Term input{&builder, op.getInput()}, output = input.sibling(op.getOutput()),
                                       sum;
  for (int64_t row = 0; row < layer.batch; ++row) {
    Term product = output.slice(0, row, 1).reshape({layer.outputs, 1}) *
                   input.slice(0, row, 1);
    sum = sum ? sum + product : product;
  }
  return sum;
}

/// Layers that have a `?` batch stay, since their samples must be seen to be
/// independent.
void avoidPacking(func::FuncOp graph, const DenseSet<Value> &live) {
  BatchUse batch = analyzeBatch(graph);
  DenseSet<Operation *> layers;
  for (Operation &op : graph.getOps())
    if (isa<ConvOp, DenseOp>(op) && live.contains(op.getOperand(1)) &&
        !batch.axes.contains(op.getOperand(0)))
      layers.insert(&op);
  rewriteOps(graph, [&](ImplicitLocOpBuilder &builder, Operation *op) {
    if (auto filter = dyn_cast<ConvFilterOp>(op))
      return sumOuterProducts(builder, filter);
    return layers.erase(op) ? sumRowProducts(builder, op) : Term();
  });
}

void record(Operation *op, const Plan &plan) {
  Builder builder(op);
  if (isHypercomplexLayer(op) && !Element::of(op->getResult(0)).diagonal)
    op->setAttr("product",
                builder.getStringAttr(productNames[size_t(plan.product)]));
  if (isa<ConvFilterOp>(op))
    op->setAttr("split", builder.getI64IntegerAttr(plan.split));
  if (plan.alongPixels)
    op->setAttr("pixels", builder.getBoolAttr(true));
  if (plan.tilings.empty())
    return;
  auto list = [&](int64_t AxisTiling::*member) {
    return builder.getI64ArrayAttr(
        llvm::map_to_vector(plan.tilings, [&](const AxisTiling &tiling) {
          return tiling.*member;
        }));
  };
  op->setAttr("tile", list(&AxisTiling::tile));
  if (!plan.isDirect())
    op->setAttr("piece", list(&AxisTiling::piece));
}

/// The kernel splits its own sums, and gathers windows as it copies them.
void chooseForGpu(Operation *op, bool strict) {
  // With fewer channels the additions cost more than the product saves.
  constexpr int64_t leastChannels = 16;
  for (StringRef option : {"tile", "piece", "split", "pixels"})
    op->removeAttr(option);
  Layer layer = describeLayer(op);
  Plan plan = recordedPlan(op, layer);
  if (!op->hasAttr("product") && strict)
    plan.product = ProductKind::Schoolbook;
  else if (!op->hasAttr("product") && layer.isComplex() &&
           std::min(layer.inputs, layer.outputs) >= leastChannels)
    plan.product = ProductKind::Karatsuba;
  record(op, plan);
}

struct ChooseSchemesPass : impl::ChooseSchemesBase<ChooseSchemesPass> {
  using ChooseSchemesBase::ChooseSchemesBase;

  Constraints constrain(Operation *op, const Layer &layer, bool fromLayer) {
    hc::Options options(op);
    size_t count = layer.axes.size();
    Constraints constraints{
        .pool = findPool(op),
        .toCaller = isa_and_present<func::ReturnOp>(findConsumer(op)),
        .fromLayer = fromLayer};
    if (op->hasAttr("pixels") || op->hasAttr("tile"))
      constraints.alongPixels = options.flag("pixels");
    if (op->hasAttr("product"))
      constraints.product = options.product();
    else if (strict)
      constraints.product = ProductKind::Schoolbook;
    if (op->hasAttr("tile") || !winograd || strict)
      llvm::append_range(constraints.tiles,
                         options.integers("tile", count, 1, 1));
    if (op->hasAttr("piece"))
      llvm::append_range(constraints.pieces,
                         options.integers("piece", count, 1, 1));
    if (op->hasAttr("split"))
      constraints.split = options.integer("split", 1, 1);
    return constraints;
  }

  /// --strict is a promise about rounding, so it cannot honour other schemes.
  LogicalResult checkStrict(Operation *op) {
    Layer layer = describeLayer(op);
    Plan plan = recordedPlan(op, layer);
    if (plan.product == ProductKind::Karatsuba || !plan.isDirect() ||
        layer.diagonal)
      return emitError(op->getLoc(), "--strict rules out this layer's scheme: ")
             << layer.describe(plan);
    return success();
  }

  void runOnOperation() override {
    ModuleOp module = getOperation();
    FailureOr<Cpu> host = findCpu(module.getLoc(), cpu, threads);
    if (failed(host) || failed(ensureGraph(module)))
      return signalPassFailure();
    if (target != "cpu" && target != "nvptx") {
      emitError(module.getLoc(), "the target is cpu or nvptx, not ")
          << StringRef(target);
      return signalPassFailure();
    }
    for (auto graph : module.getOps<func::FuncOp>()) {
      if (!graph.getBody().hasOneBlock())
        continue;
      rewriteOps(graph, decomposeLayer);
      if (target == "cpu" && !strict && !module->hasAttr(trainingAttr))
        avoidPacking(graph, findLive(module));
    }
    DenseSet<Value> live = findLive(module);
    llvm::SetVector<Operation *> layers;
    module.walk([&](Operation *op) {
      if (isa<ConvOp, ConvFilterOp, DenseOp>(op))
        layers.insert(op);
    });
    if (strict &&
        llvm::any_of(layers, [&](auto *op) { return failed(checkStrict(op)); }))
      return signalPassFailure();
    layers.remove_if([](auto *op) { return describeLayer(op).isDepthwise(); });

    if (target == "nvptx") {
      module->setAttr(gathersAttr, UnitAttr::get(&getContext()));
      for (Operation *op : layers)
        chooseForGpu(op, strict);
      return;
    }

    std::map<std::pair<Layer, Constraints>, std::vector<Candidate>> searches;
    SmallVector<Decision> decisions;
    for (bool warm : {true, false}) {
      std::erase_if(searches,
                    [](auto &entry) { return !entry.first.first.live; });
      decisions.clear();
      DenseSet<Value> channelsLast;
      module.walk([&](Operation *op) {
        bool inherits = llvm::any_of(op->getOperands(), [&](Value v) {
          return channelsLast.contains(v);
        });
        if (layers.contains(op)) {
          Layer layer = describeLayer(op);
          layer.live = live.contains(op->getOperand(1));
          Constraints constraints =
              constrain(op, layer, channelsLast.contains(op->getOperand(0)));
          std::vector<Candidate> &candidates = searches[{layer, constraints}];
          if (candidates.empty())
            candidates = searchPlans(layer, constraints, host->machine, warm);
          decisions.push_back({op, candidates});
          inherits = !candidates[0].plan.alongPixels;
        }
        if (inherits)
          channelsLast.insert_range(op->getResults());
      });
      if (host->machine.keeps(packedBytes(decisions)))
        break;
    }

    double limit =
        maxPackedMB >= 0 ? maxPackedMB * 1e6 : defaultLimit(decisions);
    while (packedBytes(decisions) > limit)
      if (!shrink(decisions)) {
        emitError(module.getLoc(), "the packed weights need at least ")
            << int64_t(std::ceil(packedBytes(decisions) / 1e6))
            << " MB, which is more than --max-packed-mb allows";
        return signalPassFailure();
      }
    for (const Decision &decision : decisions)
      record(decision.op, decision.candidates[0].plan);
  }
};

} // namespace
} // namespace hc
