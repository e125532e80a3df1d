// Drives the conversion of a graph, and builds its signature.

#include "lib/Conversion/Conversion.h"
#include "lib/Conversion/LayerNames.h"
#include "lib/Conversion/Signature.h"
#include "lib/Conversion/Stages.h"
#include "lib/Passes.h"
#include "lib/Training/Training.h"
#include "lib/Transforms/BatchAxis.h"
#include "lib/Transforms/Decompose.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace hc {
#define GEN_PASS_DEF_CONVERTHCTOLINALG
#include "lib/Passes.h.inc"

namespace {

/// The type in which a tensor crosses the function's boundary.
RankedTensorType interleavedType(Value value) {
  Element element = Element::of(value);
  Ints shape(shapeOf(value));
  if (element.parts() == 2)
    shape.push_back(2);
  return RankedTensorType::get(shape, element.scalar);
}

class GraphConverter {
public:
  explicit GraphConverter(func::FuncOp graph)
      : graph(graph), builder(graph.getLoc(), graph.getContext()) {}

  LogicalResult run() {
    BatchUse batch = analyzeBatch(graph);
    signature.unsplittable = batch.unsplittable;
    if (Attribute given = graph->removeAttr(slicesAttr)) {
      auto slices = dyn_cast<IntegerAttr>(given);
      signature.slices = slices ? slices.getValue().getSExtValue() : 0;
      if (signature.slices < 1 || !batch.unsplittable.empty())
        return emitError(
            graph.getLoc(),
            "hc.slices needs a positive count and independent samples");
    }
    signature.isStateful = graph->getParentOp()->hasAttr(trainingAttr);
    decompose(graph);
    rewriteOps(graph, stageReduction);
    rewriteOps(graph, stageScan);
    names = LayerNames(graph);
    SmallVector<GraphResult> outputs;
    for (auto [result, batched] :
         llvm::zip(resultsOf(graph), batch.batchedResults)) {
      if (result.update && signature.isStateful) {
        updates[*result.update].push_back(result);
        continue;
      }
      outputs.push_back(result);
      signature.outputs.push_back(
          {result.name, Element::of(result.value).algebra, batched});
    }
    auto body = std::make_unique<Block>();
    builder.setInsertionPointToEnd(body.get());
    for (BlockArgument input : graph.getArguments())
      addInput(input);
    for (GraphOp op : graph.getOps<GraphOp>())
      if (failed(convert(op)))
        return failure();
    if (failed(addResults(outputs)))
      return failure();

    graph.setType(builder.getFunctionType(body->getArgumentTypes(),
                                          body->back().getOperandTypes()));
    graph.removeArgAttrsAttr();
    graph.removeResAttrsAttr();

    signature.attachTo(graph);
    graph.getBody().dropAllReferences();
    graph.getBody().getBlocks().clear();
    graph.getBody().push_back(body.release());
    eraseUnused(graph);
    return success();
  }

private:
  /// Names the generics made since `last`.
  void nameOps(Operation *last, const Twine &name) {
    Block *block = builder.getBlock();
    for (Operation &op : llvm::make_range(last ? std::next(last->getIterator())
                                               : block->begin(),
                                          block->end()))
      if (isa<linalg::GenericOp>(op))
        op.setAttr(layerAttr, builder.getStringAttr(name));
  }

  Operation *lastOp() {
    return builder.getBlock()->empty() ? nullptr : &builder.getBlock()->back();
  }

  void addArgument(Value value, const Twine &name) {
    Operation *last = lastOp();
    Value argument =
        builder.getBlock()->addArgument(interleavedType(value), value.getLoc());
    ArrayRef<int64_t> shape = shapeOf(value);
    int parts = Element::of(value).parts();
    SmallVector<Access> reads(parts, {argument, builder.dims(shape.size())});
    for (int part = 0; parts == 2 && part < parts; ++part)
      reads[part].index.push_back(builder.getAffineConstantExpr(part));
    planes[value] = builder.map(shape, reads);
    nameOps(last, name);
  }

  void addState(ParamOp op) {
    Planes arguments;
    Element element = Element::of(op);
    while (int(arguments.size()) < element.parts())
      arguments.push_back(builder.getBlock()->addArgument(
          typeOf(op).clone(element.scalar), op.getLoc()));
    planes[op] = builder.map(arguments);
  }

  void addInput(BlockArgument input) {
    unsigned i = input.getArgNumber();
    std::string name = inputName(graph, i);
    signature.inputs.push_back({name, Element::of(input).algebra,
                                bool(graph.getArgAttr(i, inputBatchAttr))});
    addArgument(input, name);
  }

  LogicalResult addParameter(ParamOp op) {
    auto [entry, isNew] = parametersByName.try_emplace(op.getName(), op);
    ParamOp first = entry->second;
    if (isNew) {
      Attribute init = op.getInitAttr();
      signature.parameters.push_back(
          {op.getName().str(), Element::of(op).algebra, false,
           init ? init : builder.getStringAttr("he")});
      if (signature.isStateful)
        addState(op);
      else
        addArgument(op, op.getName());
    } else if (typeOf(first) == typeOf(op)) {
      planes[op] = planes.lookup(first);
    } else {
      InFlightDiagnostic error = emitError(op.getLoc())
                                 << "the parameter " << op.getNameAttr()
                                 << " is " << typeOf(op) << " here, but "
                                 << typeOf(first) << " before";
      error.attachNote(first.getLoc()) << "it is first used here";
      return error;
    }
    return success();
  }

  LogicalResult convert(Operation *op) {
    builder.setLoc(op->getLoc());
    if (auto parameter = dyn_cast<ParamOp>(op))
      return addParameter(parameter);
    Operation *last = lastOp();
    auto operands = llvm::map_to_vector<3>(
        op->getOperands(), [&](Value value) { return planes.lookup(value); });
    Planes result;
    for (auto *converter :
         {convertIndexing, convertArithmetic, convertShape, convertReduction,
          convertPool, convertScan, convertFourier, convertGenerator,
          convertConvolution})
      if (result.empty())
        result = converter(builder, op, operands);
    if (result.empty())
      return op->emitOpError("has no linalg form");
    planes[op->getResult(0)] = result;
    nameOps(last, names.of(op));
    return success();
  }

  Value interleave(Value value) {
    const Planes &parts = planes[value];
    if (parts.size() == 1)
      return builder.map(parts)[0];
    size_t rank = shapeOf(value).size();
    SmallVector<Access> reads = builder.read(parts, builder.dims(rank));
    reads.push_back(
        {builder.booleans(2, {true, false}), {builder.getAffineDimExpr(rank)}});
    return builder.map(
        interleavedType(value).getShape(), reads,
        [](ArrayRef<Scalar> v) { return Scalars{v[2].select(v[0], v[1])}; })[0];
  }

  void moveAfter(const Planes &tensors) {
    builder.setInsertionPointAfter(
        llvm::max_element(tensors, [](Value a, Value b) {
          return a.getDefiningOp()->isBeforeInBlock(b.getDefiningOp());
        })->getDefiningOp());
  }

  /// One generic copies all the tensors that are updated together, right after
  /// the last of them, so that one kernel can compute them while their operands
  /// are in the cache.
  LogicalResult addUpdate(ArrayRef<GraphResult> together,
                          SmallVectorImpl<Value> &results) {
    Planes all;
    for (const GraphResult &update : together) {
      all.append(planes[update.value]);
      signature.updates.push_back(
          {update.name, Element::of(update.value).algebra});
    }
    if (!llvm::all_equal(ValueRange(all).getTypes()))
      return emitError(graph.getLoc(),
                       "results with one hc.update need the same type");
    OpBuilder::InsertionGuard guard(builder);
    moveAfter(all);
    results.append(builder.map(all));
    results.back().getDefiningOp()->setAttr(layerAttr,
                                            builder.getStringAttr("update"));
    return success();
  }

  LogicalResult addResults(ArrayRef<GraphResult> outputs) {
    builder.setLoc(graph.front().getTerminator()->getLoc());
    SmallVector<Value> results;
    for (const GraphResult &output : outputs) {
      // There it can share a kernel with the rows that it is made from.
      OpBuilder::InsertionGuard guard(builder);
      moveAfter(planes[output.value]);
      results.push_back(interleave(output.value));
      results.back().getDefiningOp()->setAttr(
          layerAttr, builder.getStringAttr(output.name));
    }
    for (const auto &[number, together] : updates)
      if (failed(addUpdate(together, results)))
        return failure();
    // The copy of an output fuses with any op but a scatter.
    for (Value &result : MutableArrayRef(results).take_front(outputs.size()))
      if (Value source = result.getDefiningOp()->getOperand(0);
          stageOf(source.getDefiningOp()) == stage::scatterAdd &&
          source.hasOneUse() && source.getType() == result.getType())
        result = source;
    func::ReturnOp::create(builder, results);
    return success();
  }

  func::FuncOp graph;
  LinalgBuilder builder;
  DenseMap<Value, Planes> planes;

  llvm::StringMap<ParamOp> parametersByName;
  std::map<int64_t, SmallVector<GraphResult, 3>> updates;
  LayerNames names;
  Signature signature;
};

struct ConvertHCToLinalgPass
    : impl::ConvertHCToLinalgBase<ConvertHCToLinalgPass> {
  void runOnOperation() override {
    if (failed(ensureGraph(getOperation())))
      return signalPassFailure();
    for (auto function : getOperation().getOps<func::FuncOp>())
      if (!Signature::isOn(function) &&
          (failed(checkIsGraph(function)) ||
           failed(GraphConverter(function).run())))
        return signalPassFailure();
  }
};

} // namespace
} // namespace hc
