// The evaluator's handling of ops that only move elements: affine maps, pads
// and concatenations.

#include "hc/abi.h"
#include "lib/Codegen/Evaluator.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/Support/SaveAndRestore.h"

#include <numeric>

namespace hc {
namespace {

/// Whether the lanes of `index` can never be on both sides of `edge`, or of
/// any position a multiple of `period` from it.
bool neverStraddles(const Index &index, int64_t lanes, int64_t edge,
                    int64_t period = 0) {
  int64_t reach = index.lane * (lanes - 1);
  if (!reach)
    return true;
  if (reach < 0)
    return false;
  Index rest = index;
  llvm::erase_if(rest.terms, [&](Index::Term term) {
    return period && term.factor % period == 0;
  });
  int64_t least = rest.least() - edge, most = rest.most() + reach - edge;
  if (period ? llvm::divideFloorSigned(least, period) ==
                   llvm::divideFloorSigned(most, period)
             : least >= 0 || most < 0)
    return true;
  for (Index::Term term : index.terms)
    period = std::gcd(period, term.factor);
  return period && llvm::mod(index.constant - edge, period) + reach < period;
}

} // namespace

AffineMap viewMap(Operation *op) {
  auto slice = cast<tensor::ExtractSliceOp>(op);
  SmallVector<AffineExpr> index;
  for (auto [i, step, start] :
       llvm::enumerate(slice.getStaticStrides(), slice.getStaticOffsets()))
    index.push_back(getAffineDimExpr(i, op->getContext()) * step + start);
  return AffineMap::get(index.size(), 0, index, op->getContext());
}

std::optional<Index> Evaluator::apply(AffineExpr expr, const Indices &point) {
  if (auto loop = dyn_cast<AffineDimExpr>(expr))
    return point[loop.getPosition()];
  if (auto number = dyn_cast<AffineConstantExpr>(expr))
    return number.getValue();
  auto binary = cast<AffineBinaryOpExpr>(expr);
  std::optional<Index> a = apply(binary.getLHS(), point),
                       b = apply(binary.getRHS(), point);
  if (!a || !b)
    return std::nullopt;
  if (expr.getKind() == AffineExprKind::Add)
    return *a + *b;
  int64_t number = b->constant;
  if (expr.getKind() == AffineExprKind::Mul)
    return *a * number;
  if (builder.lanes == 1)
    a->lane = 0;

  // The lanes differ either in the quotient alone or in the remainder alone.
  bool inQuotient = a->lane % number == 0;
  if (!inQuotient && !neverStraddles(*a, builder.lanes, 0, number))
    return std::nullopt;
  if (expr.getKind() == AffineExprKind::FloorDiv) {
    Index quotient = builder.divide(a->atLane(0), number);
    quotient.lane = inQuotient ? a->lane / number : 0;
    return quotient;
  }
  Index rest = builder.remainder(a->atLane(0), number);
  if (!inQuotient) {
    rest = builder.assume(rest, 0, number - 1 - a->lane * (builder.lanes - 1));
    rest.lane = a->lane;
  }
  return rest;
}

std::optional<Indices> Evaluator::apply(AffineMap map, const Indices &point) {
  Indices index;
  for (AffineExpr expr : map.getResults()) {
    std::optional<Index> i = apply(expr, point);
    if (!i || i->lane < 0)
      return std::nullopt;
    index.push_back(*i);
  }
  return index;
}

Values Evaluator::laneByLane(const Indices &index,
                             function_ref<Values(Indices)> scalars) {
  SmallVector<Values> byLane;
  {
    llvm::SaveAndRestore<int64_t> wide(builder.lanes, 1);
    for (int64_t lane = 0; lane < wide.get(); ++lane)
      byLane.push_back(scalars(llvm::map_to_vector<6>(
          index, [&](const Index &i) { return i.atLane(lane); })));
  }
  Values vectors;
  for (size_t i = 0; i < byLane[0].size(); ++i)
    vectors.push_back(
        builder.perLane([&](int64_t lane) { return byLane[lane][i]; }));
  return vectors;
}

Values Evaluator::evaluateMapped(ValueRange tensors, AffineMap map,
                                 const Indices &point) {
  if (std::optional<Indices> index = apply(map, point))
    return evaluate(tensors, *index);
  // A flipped axis runs forwards if the lanes are taken from last to first.
  Indices backwards = point;
  for (Index &i : backwards) {
    int64_t step = i.lane;
    i = i.atLane(builder.lanes - 1);
    i.lane = -step;
  }
  if (std::optional<Indices> index = apply(map, backwards);
      index && builder.lanes > 1)
    return llvm::to_vector_of<Value>(
        llvm::map_range(evaluate(tensors, *index), [&](Value vector) {
          return builder.shuffle(vector, vector, builder.lanes, [&](int64_t i) {
            return builder.lanes - 1 - i;
          });
        }));
  return laneByLane(point, [&](const Indices &one) {
    return evaluateMapped(tensors, map, one);
  });
}

/// Chooses between `inside`, which gets indices that count from the bounds, and
/// `outside`. A vector that lies across a bound evaluates `tensors` by lane.
Values Evaluator::guard(ValueRange tensors, const Indices &index,
                        ArrayRef<Bound> bounds,
                        function_ref<Values(Indices)> inside,
                        function_ref<Values()> outside) {
  Indices shifted = index;
  Value allInside, someInside;
  bool straddles = false;
  for (auto [axis, lo, hi] : bounds) {
    const Index &i = index[axis];
    int64_t reach = i.lane * (builder.lanes - 1);
    if (i.most() + reach < lo || i.least() >= hi)
      return outside();
    straddles |= !neverStraddles(i, builder.lanes, lo) ||
                 !neverStraddles(i, builder.lanes, hi);
    allInside =
        builder.both(allInside, builder.isWithin(i.atLane(0), lo, hi - reach));
    if (reach)
      someInside = builder.both(someInside,
                                builder.isWithin(i.atLane(0), lo - reach, hi));
    shifted[axis] = i - lo;
  }
  auto byLane = [&] {
    return laneByLane(
        index, [&](const Indices &one) { return evaluate(tensors, one); });
  };
  if (straddles && llvm::any_of(bounds, [&](Bound b) {
        return index[b.axis].lane &&
               (index[b.axis].terms.empty() ||
                b.hi - b.lo <= index[b.axis].lane * (builder.lanes - 1));
      }))
    return byLane();
  return builder.branch(
      allInside, [&] { return inside(shifted); },
      [&] {
        return straddles ? builder.branch(someInside, byLane, outside)
                         : outside();
      });
}

/// Where a slice starts in the arena is left to the launch, so that the steps
/// of a sequence share their kernels.
Value Evaluator::evaluateSlice(tensor::ExtractSliceOp op,
                               const Indices &index) {
  Value source = op.getSource();
  auto place = program.placements.find(source);
  std::optional<Indices> from = apply(viewMap(op), index);
  if (!from || rehearsing || place == program.placements.end() ||
      place->second.block || place->second.buffer->space != Space::Arena)
    return evaluateMapped(source, viewMap(op), index)[0];
  Buffer *buffer = place->second.buffer;
  auto skip = int64_t(
      llvm::alignDown(linearize(op.getStaticOffsets(), place->second.strides),
                      HC_ALIGNMENT * buffer->elements / buffer->bytes()));
  return load(builder.memory(buffer, skip), source,
              address(source, *from) - skip);
}

Values Evaluator::evaluatePad(ValueRange tensors, const Indices &index) {
  auto pad = tensors[0].getDefiningOp<tensor::PadOp>();
  SmallVector<Bound> bounds;
  for (auto [axis, size] : llvm::enumerate(shapeOf(pad.getSource())))
    if (size != shapeOf(pad)[axis])
      bounds.push_back(
          {axis, pad.getStaticLow()[axis], pad.getStaticLow()[axis] + size});
  Values sources;
  for (Value tensor : tensors)
    sources.push_back(tensor.getDefiningOp()->getOperand(0));
  auto padding = [&] {
    Values values;
    for (Value tensor : tensors) {
      Value number =
          tensor.getDefiningOp<tensor::PadOp>().getConstantPaddingValue();
      values.push_back(
          builder.splat(builder.clone(*number.getDefiningOp())->getResult(0)));
    }
    return values;
  };
  return guard(
      tensors, index, bounds,
      [&](const Indices &inner) { return evaluate(sources, inner); }, padding);
}

/// Searches by halves among the `count` operands from `first`, in which the
/// elements are known to be. `index` counts from the first of them.
Value Evaluator::evaluateConcat(tensor::ConcatOp op, const Indices &index,
                                size_t first, size_t count) {
  if (count == 1)
    return evaluate(op.getOperand(first), index)[0];
  size_t axis = op.getDim(), half = count / 2;
  int64_t edge = 0;
  for (Value piece : op.getOperands().slice(first, half))
    edge += shapeOf(piece)[axis];
  const Index &i = index[axis];
  int64_t reach = i.lane * (builder.lanes - 1);
  auto low = [&]() -> Values {
    return {evaluateConcat(op, index, first, half)};
  };
  auto high = [&]() -> Values {
    Indices shifted = index;
    shifted[axis] = i - edge;
    return {evaluateConcat(op, shifted, first + half, count - half)};
  };
  auto across = [&] {
    return laneByLane(index, [&](const Indices &one) -> Values {
      return {evaluateConcat(op, one, first, count)};
    });
  };
  auto highOrAcross = [&] {
    if (neverStraddles(i, builder.lanes, edge))
      return high();
    if (i.most() < edge)
      return across();
    return builder.branch(builder.isWithin(i.atLane(0), edge, i.most() + 1),
                          high, across);
  };
  if (i.least() + reach >= edge)
    return highOrAcross()[0];
  return builder.branch(builder.isWithin(i.atLane(0), i.least(), edge - reach),
                        low, highOrAcross)[0];
}

} // namespace hc
