#include "lib/Codegen/Evaluator.h"
#include "lib/Codegen/LightOps.h"
#include "lib/Conversion/Stages.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/SaveAndRestore.h"

namespace hc {
namespace {

/// A buffer of no more is taken to be in the cache.
constexpr int64_t cachedBytes = 1 << 20;

Index dot(const Indices &index, ArrayRef<int64_t> strides) {
  Index sum;
  for (auto [i, stride] : llvm::zip(index, strides))
    sum = sum + i * stride;
  return sum;
}

/// Whether two tensors can be evaluated together.
bool areSiblings(Value a, Value b) {
  auto padA = a.getDefiningOp<tensor::PadOp>(),
       padB = b.getDefiningOp<tensor::PadOp>();
  if (padA && padB)
    return padA.getStaticLow() == padB.getStaticLow() &&
           padA.getStaticHigh() == padB.getStaticHigh();
  return a.getDefiningOp<linalg::GenericOp>() &&
         a.getDefiningOp() == b.getDefiningOp();
}

} // namespace

Indices Evaluator::pointOf(linalg::GenericOp op, const Indices &index) {
  Indices point(op.getNumLoops());
  AffineMap map = op.getIndexingMapsArray().back();
  for (auto [expr, i] : llvm::zip(map.getResults(), index))
    if (auto loop = dyn_cast<AffineDimExpr>(expr))
      point[loop.getPosition()] = i;
  return point;
}

KernelBuilder::Key Evaluator::keyOf(Value tensor, const Indices &index) const {
  KernelBuilder::Key key = {'t', intptr_t(tensor.getAsOpaquePointer()),
                            builder.lanes};
  for (const Index &i : index)
    (builder.lanes == 1 ? i.atLane(0) : i).appendKey(key);
  return key;
}

void Evaluator::bind(ValueRange tensors, const Indices &index,
                     ValueRange values) {
  for (auto [tensor, value] : llvm::zip(tensors, values))
    builder.remember(keyOf(tensor, index), value);
}

Index Evaluator::address(Value tensor, const Indices &index) const {
  const Placement &place = program.placements.at(tensor);
  Index start = place.offset;
  if (place.block)
    start = start + builder.divide(index[0].atLane(0), place.block) *
                        (place.blockStride - place.block);
  return (dot(index, place.strides) + start).recombined();
}

void Evaluator::storeRoot(const Indices &index) {
  for (auto [tensor, value] :
       llvm::zip(root->getResults(), evaluate(root->getResults(), index)))
    if (!touch(tensor, index))
      store(value, tensor, address(tensor, index));
}

void Evaluator::store(Value vector, Value result, const Index &address) {
  Value memory = builder.memory(program.placements.at(result).buffer);
  if (streams && builder.lanes > 1 && address.lane == 1)
    return builder.stream(vector, memory, address);
  builder.store(vector, memory, address);
}

void Evaluator::rehearse(function_ref<void()> body) {
  llvm::SaveAndRestore during(rehearsing, true);
  builder.scoped(body);
}

bool Evaluator::touch(Value tensor, const Indices &index) {
  Buffer *buffer = program.placements.at(tensor).buffer;
  if (!rehearsing || buffer->bytes() <= cachedBytes)
    return rehearsing;
  Index place = address(tensor, index).atLane(0);
  KernelBuilder::Key key = {'p', intptr_t(buffer)};
  place.appendKey(key);
  if (!builder.recall(key)) {
    builder.prefetch(builder.memory(buffer), place);
    builder.remember(key, builder.memory(buffer));
  }
  return true;
}

Values Evaluator::evaluate(ValueRange tensors, const Indices &index) {
  Values values;
  for (auto [i, tensor] : llvm::enumerate(tensors)) {
    if (!builder.recall(keyOf(tensor, index))) {
      Values group = {tensor};
      for (Value other : tensors.drop_front(i + 1))
        if (areSiblings(tensor, other) && !builder.recall(keyOf(other, index)))
          group.push_back(other);
      bind(group, index, compute(group, index));
    }
    values.push_back(builder.recall(keyOf(tensor, index)));
  }
  return values;
}

Value Evaluator::load(Value memory, Value tensor, const Index &address) {
  Value value = builder.load(memory, address);
  if (!getElementTypeOrSelf(tensor).isInteger(1))
    return value;
  return arith::CmpIOp::create(
      builder, arith::CmpIPredicate::ne, value,
      arith::ConstantOp::create(builder, builder.getZeroAttr(value.getType())));
}

Values Evaluator::compute(ValueRange tensors, const Indices &index) {
  Value tensor = tensors[0];
  Operation *op = tensor.getDefiningOp();
  if (program.placements.contains(tensor) && (!op || op != root)) {
    int64_t block = program.placements.at(tensor).block;
    if (block && !apply(builder.getAffineDimExpr(0) % block, index))
      return laneByLane(
          index, [&](const Indices &one) { return evaluate(tensors, one); });
    return llvm::to_vector_of<Value>(llvm::map_range(tensors, [&](Value plane) {
      if (touch(plane, index))
        return builder.splat(arith::ConstantOp::create(
            builder, builder.getZeroAttr(getElementTypeOrSelf(plane))));
      return load(builder.memory(program.placements.at(plane).buffer), plane,
                  address(plane, index));
    }));
  }
  DenseElementsAttr data;
  if (matchPattern(tensor, m_Constant(&data)))
    return {evaluateConstant(tensor, data, index)};
  if (auto generic = dyn_cast<linalg::GenericOp>(op))
    return evaluateGeneric(generic, tensors, index);
  if (auto fill = dyn_cast<linalg::FillOp>(op))
    return {builder.splat(
        builder.clone(*fill.value().getDefiningOp())->getResult(0))};
  if (isa<tensor::PadOp>(op))
    return evaluatePad(tensors, index);
  if (auto concat = dyn_cast<tensor::ConcatOp>(op))
    return {evaluateConcat(concat, index, 0, concat.getNumOperands())};
  return {evaluateSlice(cast<tensor::ExtractSliceOp>(op), index)};
}

Value Evaluator::evaluateConstant(Value tensor, DenseElementsAttr data,
                                  const Indices &index) {
  Index position =
      data.isSplat() ? 0 : dot(index, computeStrides(shapeOf(tensor)));
  if (!position.isConstant())
    return load(builder.memory(data), tensor, position);
  // Under a guard that never holds, the position may be anywhere.
  int64_t safe = std::clamp<int64_t>(position.constant, 0, data.size() - 1);
  return builder.splat(
      arith::ConstantOp::create(builder, data.getValues<TypedAttr>()[safe]));
}

Values Evaluator::evaluateGeneric(linalg::GenericOp op, ValueRange tensors,
                                  const Indices &index) {
  if (op.payloadUsesValueFromOperand(op.getDpsInitOperand(0))) {
    reduceTogether(op, index);
    return evaluate(tensors, index);
  }
  if (stageOf(op) == stage::gather)
    return evaluateGather(op, tensors, index);
  if (stageOf(op) == stage::butterfly) {
    bind(op.getResults(), index,
         addTerms(op, pointOf(op, index), ValueRange()));
    return evaluate(tensors, index);
  }
  auto wanted = llvm::map_to_vector(tensors, [](Value tensor) {
    return cast<OpResult>(tensor).getResultNumber();
  });
  return evaluatePoint(op, pointOf(op, index), wanted, {});
}

Values Evaluator::evaluatePoint(linalg::GenericOp op, const Indices &point,
                                ArrayRef<unsigned> wanted, ValueRange sums) {
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  ValueRange inputs = op.getInputs();
  Values known(inputs.size());
  auto argument = [&](unsigned i) {
    if (i >= inputs.size())
      return sums[i - inputs.size()];
    if (known[i])
      return known[i];
    // Taking all the planes at once may compute some in vain, which LLVM drops.
    SmallVector<size_t> group;
    Values tensors;
    for (size_t j = 0; j < inputs.size(); ++j)
      if (j == i || (maps[j] == maps[i] && areSiblings(inputs[i], inputs[j]))) {
        group.push_back(j);
        tensors.push_back(inputs[j]);
      }
    for (auto [j, value] :
         llvm::zip(group, evaluateMapped(tensors, maps[i], point)))
      known[j] = value;
    return known[i];
  };
  return evaluateBody(op, wanted, argument, {}, point);
}

Values Evaluator::evaluateBody(linalg::GenericOp op, ArrayRef<unsigned> wanted,
                               function_ref<Value(unsigned)> argument,
                               function_ref<bool(Operation *)> skip,
                               const Indices &point) {
  DenseMap<Value, Value> emitted;
  std::function<Value(Value)> emit = [&](Value scalar) -> Value {
    if (Value known = emitted.lookup(scalar))
      return known;
    Operation *inner = scalar.getDefiningOp();
    Value value;
    if (!inner) {
      value = argument(cast<BlockArgument>(scalar).getArgNumber());
    } else if (isa<arith::ConstantOp>(inner)) {
      value = builder.splat(builder.clone(*inner)->getResult(0));
    } else if (auto loop = dyn_cast<linalg::IndexOp>(inner)) {
      value = builder.positions(point[loop.getDim()]);
    } else if (skip && skip(inner)) {
      value = emit(inner->getOperand(0));
    } else {
      Values operands = llvm::to_vector_of<Value>(
          llvm::map_range(inner->getOperands(), emit));
      builder.addWork(isElementary(inner) ? 6 : 0.25);
      Operation *copy = builder.clone(*inner);
      copy->setOperands(operands);
      copy->setLoc(builder.getLoc());
      value = copy->getResult(0);
      value.setType(builder.vectorOf(scalar.getType()));
    }
    return emitted[scalar] = value;
  };
  Operation *yield = op.getBody()->getTerminator();
  return llvm::to_vector_of<Value>(llvm::map_range(
      wanted, [&](unsigned i) { return emit(yield->getOperand(i)); }));
}

} // namespace hc
