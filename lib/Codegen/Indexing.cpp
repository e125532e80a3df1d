// The evaluator's handling of indices that are data.

#include "lib/Codegen/Evaluator.h"
#include "lib/Conversion/Builder.h"
#include "lib/Conversion/Stages.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/SaveAndRestore.h"

namespace hc {

std::optional<Index> Evaluator::sharedPlace(linalg::GenericOp op,
                                            const Indices &point,
                                            int64_t size) {
  OpOperand *operand = op.getDpsInputOperands().back();
  std::optional<Indices> index =
      apply(op.getMatchingIndexingMap(operand), point);
  if (builder.lanes > 1 && llvm::any_of(*index, [](auto &i) { return i.lane; }))
    return std::nullopt;
  llvm::SaveAndRestore<int64_t> wide(builder.lanes, 1);
  return builder.dataIndex(evaluate(operand->get(), *index)[0], size);
}

Values Evaluator::evaluateGather(linalg::GenericOp op, ValueRange tensors,
                                 const Indices &index) {
  size_t axis = markedAxis(op);
  Values sources;
  for (Value tensor : tensors)
    sources.push_back(op.getInputs()[cast<OpResult>(tensor).getResultNumber()]);
  int64_t size = shapeOf(sources[0])[axis];
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  auto pick = [&](const Indices &point, const Index &place) {
    Indices from = *apply(maps[0], point);
    from[axis] = place;
    return evaluate(sources, from);
  };
  if (std::optional<Index> place = sharedPlace(op, index, size))
    return pick(index, *place);

  Value places =
      evaluateMapped(op.getInputs().back(), maps[op.getNumResults()], index)[0];
  if (size > builder.lanes / 2) {
    int64_t lane = 0;
    return laneByLane(index, [&](const Indices &one) {
      return pick(one,
                  builder.dataIndex(builder.extract(places, lane++), size));
    });
  }
  // A short axis is cheaper to read whole, and to choose from.
  Values chosen = pick(index, 0);
  for (int64_t i = 1; i < size; ++i) {
    Value number = builder.splat(
        arith::ConstantIntOp::create(builder, getElementTypeOrSelf(places), i));
    Value isHere = arith::CmpIOp::create(builder, arith::CmpIPredicate::eq,
                                         places, number);
    for (auto [value, other] : llvm::zip(chosen, pick(index, i)))
      value = arith::SelectOp::create(builder, isHere, other, value);
  }
  return chosen;
}

void Evaluator::storeScatteredLines(Indices index, int64_t length,
                                    int64_t places) {
  auto op = cast<linalg::GenericOp>(root);
  size_t axis = markedAxis(op);
  int64_t size = shapeOf(op.getResult(0))[axis], lanes = builder.lanes;
  auto shifted = [](Indices at, const Index &by) {
    for (Index &i : at)
      i = i + by * i.lane;
    return at;
  };
  auto store = [&](const Indices &at, ValueRange values) {
    for (auto [tensor, value] : llvm::zip(op.getResults(), values))
      builder.store(value, builder.memory(program.placements.at(tensor).buffer),
                    address(tensor, at));
  };
  // The last vector steps back, so it reads before its neighbour is written.
  auto storeAll = [&](function_ref<Values(const Index &)> vectorAt) {
    auto storeAt = [&](const Index &start) {
      store(shifted(index, start), vectorAt(start));
    };
    int64_t whole = length / lanes * lanes;
    if (whole == length)
      return builder.loop(0, length, lanes, storeAt);
    builder.loop(0, whole - lanes, lanes, storeAt);
    Values last = vectorAt(length - lanes);
    storeAt(whole - lanes);
    store(shifted(index, length - lanes), last);
  };
  Index first = index[axis] * places;
  builder.loop(first, builder.min(first + places, size), 1,
               [&](const Index &place) {
                 index[axis] = place;
                 storeAll([&](const Index &start) {
                   return evaluate(op.getOutputs(), shifted(index, start));
                 });
               });
  builder.loop(0, op.getStaticLoopRanges()[axis], 1, [&](const Index &term) {
    Indices point = index;
    point[axis] = term;
    point.emplace_back();
    index[axis] = *sharedPlace(op, point, size);
    auto add = [&](const Index &start) {
      Values sums =
          evaluateMapped(op.getInputs().drop_back(),
                         op.getIndexingMapsArray()[0], shifted(point, start));
      for (auto [tensor, x] : llvm::zip(op.getResults(), sums)) {
        Value sum =
            builder.load(builder.memory(program.placements.at(tensor).buffer),
                         address(tensor, shifted(index, start)));
        x = (Scalar{&builder, sum} + Scalar{&builder, x}).value;
      }
      return sums;
    };
    builder.when(builder.isWithin(index[axis] - first, 0, places),
                 [&] { storeAll(add); });
  });
}

} // namespace hc
