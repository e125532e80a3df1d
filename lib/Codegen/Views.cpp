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

bool movesAlongOneAxis(const Indices &index) {
  return llvm::count_if(index, std::mem_fn(&Index::lane)) == 1;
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

std::optional<Index> Evaluator::apply(AffineExpr expr, const Indices &point,
                                      Value *proviso) {
  if (auto loop = dyn_cast<AffineDimExpr>(expr))
    return point[loop.getPosition()];
  if (auto number = dyn_cast<AffineConstantExpr>(expr))
    return number.getValue();
  auto binary = cast<AffineBinaryOpExpr>(expr);
  std::optional<Index> a = apply(binary.getLHS(), point, proviso),
                       b = apply(binary.getRHS(), point, proviso);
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
  if (!inQuotient && !neverStraddles(*a, builder.lanes, 0, number)) {
    int64_t reach = a->lane * (builder.lanes - 1);
    if (!proviso || reach < 0 || 2 * reach > number)
      return std::nullopt;
    *proviso = builder.both(
        *proviso, builder.isWithin(builder.remainder(a->atLane(0), number), 0,
                                   number - reach));
  }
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

std::optional<Indices> Evaluator::apply(AffineMap map, const Indices &point,
                                        Value *proviso) {
  Indices index;
  for (AffineExpr expr : map.getResults()) {
    std::optional<Index> i = apply(expr, point, proviso);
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
  // Where two tensors are interleaved, or one is doubled, every other lane
  // steps evenly.
  if (int64_t lanes = builder.lanes; lanes >= 4 && lanes % 2 == 0) {
    llvm::SaveAndRestore half(builder.lanes, lanes / 2);
    auto everyOther = [&](int64_t first) {
      return apply(map, llvm::map_to_vector<6>(point, [&](const Index &i) {
                     Index start = i.atLane(first);
                     start.lane = 2 * i.lane;
                     return start;
                   }));
    };
    if (std::optional<Indices> even = everyOther(0), odd = everyOther(1);
        even && odd) {
      Values vectors = evaluate(tensors, *even);
      for (auto [a, b] : llvm::zip(vectors, evaluate(tensors, *odd)))
        a = builder.shuffle(
            a, b, lanes, [&](int64_t i) { return i / 2 + i % 2 * lanes / 2; });
      return vectors;
    }
  }
  auto byLane = [&] {
    return laneByLane(point, [&](const Indices &one) {
      return evaluateMapped(tensors, map, one);
    });
  };
  // Where a reshape joins long lines, most vectors lie within one.
  Value proviso;
  std::optional<Indices> index = apply(map, point, &proviso);
  return index ? builder.branch(
                     proviso, [&] { return evaluate(tensors, *index); }, byLane)
               : byLane();
}

/// The vector lies across `edge`. It is cut from the one that ends there and
/// the one that starts there.
Values Evaluator::across(const Indices &index, size_t axis, int64_t edge,
                         function_ref<Values(Indices)> before,
                         function_ref<Values(Indices)> after) {
  int64_t step = index[axis].lane, lanes = builder.lanes;
  Index distance = index[axis].atLane(0) - edge;
  Indices start = index;
  start[axis] = builder.remainder(distance, step) + edge;
  start[axis].lane = step;
  Values second = after(start);
  start[axis] = start[axis] - step * lanes;
  Index back = builder.divide(distance, step),
        skip = builder.remainder(back, lanes);
  if (!skip.isConstant())
    skip = builder.assume(back + lanes, 1, lanes - 1);
  Values vectors;
  for (auto [a, b] : llvm::zip(before(start), second))
    vectors.push_back(builder.funnel(a, b, skip));
  return vectors;
}

/// Chooses between `inside`, which gets indices that count from the bounds, and
/// `outside`.
Values Evaluator::guard(ValueRange tensors, const Indices &index,
                        ArrayRef<Bound> bounds,
                        function_ref<Values(Indices)> inside,
                        function_ref<Values()> outside) {
  Value allInside, someInside;
  const Bound *crossed = nullptr;
  for (const Bound &bound : bounds) {
    auto [axis, lo, hi] = bound;
    const Index &i = index[axis];
    int64_t reach = i.lane * (builder.lanes - 1);
    if (i.most() + reach < lo || i.least() >= hi)
      return outside();
    if (!neverStraddles(i, builder.lanes, lo) ||
        !neverStraddles(i, builder.lanes, hi))
      crossed = &bound;
    allInside =
        builder.both(allInside, builder.isWithin(i.atLane(0), lo, hi - reach));
    someInside =
        builder.both(someInside, builder.isWithin(i.atLane(0), lo - reach, hi));
  }
  auto shifted = [&](Indices at) {
    for (Bound bound : bounds)
      at[bound.axis] = at[bound.axis] - bound.lo;
    return inside(at);
  };
  auto whole = [&] { return shifted(index); };
  if (!crossed)
    return builder.branch(allInside, whole, outside);

  auto [axis, lo, hi] = *crossed;
  const Index &i = index[axis];
  if (!movesAlongOneAxis(index) || hi - lo < i.lane * builder.lanes)
    return laneByLane(
        index, [&](const Indices &one) { return evaluate(tensors, one); });
  auto beyond = [&](const Indices &) { return outside(); };
  auto atStart = [&] { return across(index, axis, lo, beyond, shifted); };
  auto atEnd = [&] { return across(index, axis, hi, shifted, beyond); };
  auto atEdge = [&] {
    if (neverStraddles(i, builder.lanes, lo))
      return atEnd();
    if (neverStraddles(i, builder.lanes, hi))
      return atStart();
    return builder.branch(builder.isWithin(i.atLane(0), i.least(), lo), atStart,
                          atEnd);
  };
  auto notWhole = [&] { return builder.branch(someInside, atEdge, outside); };
  return i.terms.empty() ? notWhole()
                         : builder.branch(allInside, whole, notWhole);
}

/// Where a slice starts in the arena is left to the launch, so that the steps
/// of a sequence share their kernels.
Value Evaluator::evaluateSlice(tensor::ExtractSliceOp op,
                               const Indices &index) {
  Value source = op.getSource();
  auto place = program.placements.find(source);
  std::optional<Indices> from = apply(viewMap(op), index);
  if (!from || rehearsing || place == program.placements.end() ||
      place->second.block || place->second.buffer->space != Space::Arena ||
      builder.writes(place->second.buffer))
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
  auto lengthOf = [&](size_t from, size_t pieces) {
    int64_t length = 0;
    for (Value piece : op.getOperands().slice(from, pieces))
      length += shapeOf(piece)[axis];
    return length;
  };
  int64_t edge = lengthOf(first, half);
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
  // A side that is shorter than a vector repeats its end in the unused lanes.
  auto side = [&](size_t from, size_t pieces, int64_t origin) {
    return [=, this, length = lengthOf(from, pieces)](Indices at) -> Values {
      at[axis] = at[axis] - origin;
      if (length >= at[axis].lane * builder.lanes)
        return {evaluateConcat(op, at, from, pieces)};
      return laneByLane(at, [&](Indices one) -> Values {
        one[axis] = builder.min(builder.max(one[axis], 0), length - 1);
        return {evaluateConcat(op, one, from, pieces)};
      });
    };
  };
  auto both = [&] {
    if (movesAlongOneAxis(index))
      return across(index, axis, edge, side(first, half, 0),
                    side(first + half, count - half, edge));
    return laneByLane(index, [&](const Indices &one) -> Values {
      return {evaluateConcat(op, one, first, count)};
    });
  };
  auto highOrAcross = [&] {
    if (neverStraddles(i, builder.lanes, edge))
      return high();
    if (i.most() < edge)
      return both();
    return builder.branch(builder.isWithin(i.atLane(0), edge, i.most() + 1),
                          high, both);
  };
  if (i.least() + reach >= edge)
    return highOrAcross()[0];
  return builder.branch(builder.isWithin(i.atLane(0), i.least(), edge - reach),
                        low, highOrAcross)[0];
}

} // namespace hc
