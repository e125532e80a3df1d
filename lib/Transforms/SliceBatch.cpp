#include "lib/Passes.h"
#include "lib/Target/CPU/Cpu.h"
#include "lib/Training/Training.h"
#include "lib/Transforms/BatchAxis.h"

namespace hc {
#define GEN_PASS_DEF_SLICEBATCH
#include "lib/Passes.h.inc"

namespace {

/// Packed weights are about this many times the declared ones.
constexpr double packingGrowth = 4;

double bytesOf(Value value) {
  Element element = Element::of(value);
  return double(typeOf(value).getNumElements()) * element.parts() *
         double(llvm::divideCeil(element.scalar.getIntOrFloatBitWidth(), 8));
}

int64_t chooseSlices(func::FuncOp graph, const BatchUse &use,
                     const Machine &machine) {
  double weights = 0, widest = 0;
  for (GraphOp op : graph.getOps<GraphOp>()) {
    if (isa<ParamOp>(op))
      weights += packingGrowth * bytesOf(op->getResult(0));
    double bytes = 0;
    for (Value value : llvm::concat<Value>(op->getOperands(), op->getResults()))
      bytes += use.axes.contains(value) ? bytesOf(value) : 0;
    widest = std::max(widest, bytes);
  }
  // Each slice reads all the weights again, so they must stay in the cache and
  // be the smaller part of the traffic.
  if (widest == 0 || !machine.keeps(weights))
    return 1;
  double target = std::max(
      weights,
      double(std::max(machine.threads * machine.l2Bytes, machine.l3Bytes / 8)));
  int64_t samples = std::clamp<int64_t>(
      int64_t(std::ceil(target / widest * double(use.batch))), 1, use.batch);
  // Of the sizes that divide the batch, take the nearest from an eighth up.
  for (int64_t size = samples; 8 * size >= samples; --size)
    if (use.batch % size == 0)
      return use.batch / size;
  return 1;
}

/// Shrinks every batch axis, unless an op's options depend on the batch size.
bool shrinkBatch(func::FuncOp graph, const BatchUse &use, int64_t slices) {
  DenseMap<Value, Type> before;
  for (auto [value, axis] : use.axes) {
    Ints shape(shapeOf(value));
    shape[axis] /= slices;
    if (auto reshape = value.getDefiningOp<ReshapeOp>()) {
      Ints open = shape;
      open[axis] = -1;
      reshape.setShapeAttr(Builder(reshape).getI64ArrayAttr(open));
    }
    before[value] = value.getType();
    Value(value).setType(typeOf(value).clone(shape));
  }
  ScopedDiagnosticHandler silence(graph.getContext(), [](Diagnostic &) {});
  if (llvm::all_of(graph.getOps<GraphOp>(),
                   [](GraphOp op) {
                     return succeeded(op->getName().verifyInvariants(op));
                   }) &&
      analyzeBatch(graph).axes == use.axes)
    return true;
  for (auto [value, type] : before)
    Value(value).setType(type);
  return false;
}

struct SliceBatchPass : impl::SliceBatchBase<SliceBatchPass> {
  using SliceBatchBase::SliceBatchBase;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    FailureOr<Cpu> target = findCpu(module.getLoc(), cpu, threads);
    if (failed(target) || failed(ensureGraph(module)))
      return signalPassFailure();
    if (module->hasAttr(trainingAttr))
      return;
    for (auto graph : module.getOps<func::FuncOp>()) {
      if (failed(checkIsGraph(graph)))
        return signalPassFailure();
      BatchUse use = analyzeBatch(graph);
      if (!use.unsplittable.empty() || graph->hasAttr(slicesAttr) ||
          graph->hasAttr(forwardAttr))
        continue;
      int64_t slices = chooseSlices(graph, use, target->machine);
      if (slices == 1 || !shrinkBatch(graph, use, slices))
        continue;
      Builder builder(graph);
      graph.setType(builder.getFunctionType(
          graph.front().getArgumentTypes(),
          graph.front().getTerminator()->getOperandTypes()));
      graph->setAttr(slicesAttr, builder.getI64IntegerAttr(slices));
    }
  }
};

} // namespace
} // namespace hc
