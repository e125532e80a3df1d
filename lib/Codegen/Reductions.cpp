// The evaluator's reductions. Each lane usually has a result of its own. A
// scalar kernel instead puts neighbouring terms of one result in the lanes,
// where those are contiguous.

#include "lib/Codegen/Contiguity.h"
#include "lib/Codegen/Evaluator.h"
#include "lib/Conversion/Builder.h"
#include "lib/Schedule/Axis.h"

#include "llvm/Support/SaveAndRestore.h"

namespace hc {
namespace {

/// The terms that f32 takes in before they join a sum in f64.
constexpr int64_t narrowRun = 64;

int64_t countTerms(linalg::GenericOp op, ArrayRef<unsigned> loops) {
  SmallVector<int64_t> sizes = op.getStaticLoopRanges();
  int64_t terms = 1;
  for (unsigned loop : loops)
    terms *= sizes[loop];
  return terms;
}

/// If `op` adds f32 terms in f64, a copy whose body stays in f32.
OwningOpRef<linalg::GenericOp> narrowed(linalg::GenericOp op) {
  if (op.getBody()->getOps<arith::ExtFOp>().empty())
    return {};
  OwningOpRef<linalg::GenericOp> copy = op.clone();
  Type narrow = Float32Type::get(op.getContext());
  for (BlockArgument sum : copy->getRegionOutputArgs())
    sum.setType(narrow);
  for (Operation &inner :
       llvm::make_early_inc_range(copy->getBody()->without_terminator())) {
    inner.getResult(0).setType(narrow);
    if (isa<arith::ExtFOp>(inner)) {
      inner.replaceAllUsesWith(inner.getOperands());
      inner.erase();
    }
  }
  return copy;
}

} // namespace

void Evaluator::reduceTogether(linalg::GenericOp op,
                               ArrayRef<Indices> indices) {
  SmallVector<unsigned> loops;
  op.getReductionDims(loops);
  std::vector<Indices> points;
  Values sums;
  for (const Indices &index : indices) {
    points.push_back(pointOf(op, index));
    sums.append(evaluate(op.getOutputs(), index));
  }
  std::optional<size_t> along =
      reductionLanes ? contiguousReduction(op, program) : std::nullopt;
  OwningOpRef<linalg::GenericOp> narrow = narrowed(op);
  if (narrow && !along)
    sums = reduceInRuns(*narrow, points, loops, sums);
  else if (narrow && countTerms(op, loops) <= maxSumInLanes)
    sums = addNarrow(sums, [&](ValueRange zeros) {
      return reduceInLanes(*narrow, points, loops, *along, zeros);
    });
  else if (along)
    sums = reduceInLanes(op, points, loops, *along, sums);
  else
    sums = reduce(op, points, loops, sums);
  for (auto [i, index] : llvm::enumerate(indices))
    bind(op.getResults(), index,
         ArrayRef(sums).drop_front(i * op.getNumResults()));
}

Values Evaluator::addTerms(linalg::GenericOp op, ArrayRef<Indices> points,
                           ValueRange sums) {
  Values next;
  auto all = llvm::to_vector(llvm::seq(op.getNumResults()));
  for (const Indices &point : points)
    next.append(evaluatePoint(op, point, all, sums.drop_front(next.size())));
  return next;
}

Values Evaluator::reduce(linalg::GenericOp op, MutableArrayRef<Indices> points,
                         ArrayRef<unsigned> loops, ValueRange sums,
                         function_ref<Values(ValueRange)> innermost) {
  if (loops.empty())
    return innermost ? innermost(sums) : addTerms(op, points, sums);
  auto step = [&](const Index &i, ValueRange given) {
    for (Indices &point : points)
      point[loops[0]] = i;
    return reduce(op, points, loops.drop_front(), given, innermost);
  };
  int64_t size = countTerms(op, loops[0]);
  if (countTerms(op, loops) > maxUnrolledTerms || reductionLanes)
    return builder.loop(0, size, 1, sums, step);
  Values partial = sums;
  for (int64_t i = 0; i < size; ++i)
    partial = step(i, partial);
  return partial;
}

Values Evaluator::addNarrow(ValueRange sums,
                            function_ref<Values(ValueRange)> narrow) {
  Values added =
      narrow(Values(sums.size(), builder.constant(builder.getF32Type(), 0)));
  for (auto [x, sum] : llvm::zip(added, sums))
    x = (Scalar{&builder, sum} + Scalar{&builder, x}.resize(sum.getType()))
            .value;
  return added;
}

Values Evaluator::reduceInRuns(linalg::GenericOp narrow,
                               MutableArrayRef<Indices> points,
                               ArrayRef<unsigned> loops, ValueRange sums) {
  int64_t size = countTerms(narrow, loops[0]),
          most = narrowRun / countTerms(narrow, loops.drop_front());
  auto step = [&](const Index &i, ValueRange given) {
    for (Indices &point : points)
      point[loops[0]] = i;
    return most ? reduce(narrow, points, loops.drop_front(), given)
                : reduceInRuns(narrow, points, loops.drop_front(), given);
  };
  if (!most)
    return builder.loop(0, size, 1, sums, step);
  int64_t run = ceilDiv(size, ceilDiv(size, most));
  return builder.loop(
      0, size, run, sums, [&](const Index &start, ValueRange wide) {
        return addNarrow(wide, [&](ValueRange zeros) {
          return builder.loop(start, builder.min(start + run, size), 1, zeros,
                              step);
        });
      });
}

Values Evaluator::reduceInLanes(linalg::GenericOp op,
                                MutableArrayRef<Indices> points,
                                ArrayRef<unsigned> loops, size_t along,
                                ValueRange identities) {
  // Lines that follow each other in memory make one.
  SmallVector<unsigned> others = llvm::filter_to_vector(
      loops, [&](unsigned loop) { return loop != along; });
  int64_t size = op.getStaticLoopRanges()[along];
  if (!others.empty() && llvm::all_of(op.getInputs(), [&](Value input) {
        return areOneAxis(input, others.back(), along, program);
      }))
    size *= countTerms(op, others.pop_back_val());
  auto lanes =
      int64_t(std::bit_floor(uint64_t(std::min(reductionLanes, size))));
  // Several vectors of sums at once hide the latency of adding to one.
  constexpr int64_t leastSteps = 4, mostVectors = 4;
  for (auto vectors = int64_t(identities.size());
       2 * vectors <= mostVectors && 2 * lanes * leastSteps <= size;
       vectors *= 2)
    lanes *= 2;
  llvm::SaveAndRestore wide(builder.lanes, lanes);
  auto addVector = [&](const Index &start, ValueRange given) {
    for (Indices &point : points)
      point[along] = start.spread();
    return addTerms(op, points, given);
  };
  auto addLine = [&](ValueRange given) {
    Values sums =
        builder.loop(0, size / lanes * lanes, lanes, given, addVector);
    if (size % lanes == 0)
      return sums;
    // The last vector steps back, over terms that must not count again.
    for (auto [sum, next] : llvm::zip(sums, addVector(size - lanes, sums)))
      sum = builder.shuffle(sum, next, lanes, [&](int64_t lane) {
        return lane < lanes - size % lanes ? lane : lanes + lane;
      });
    return sums;
  };
  Values sums;
  for (Value identity : identities)
    sums.push_back(builder.splat(identity));
  sums = reduce(op, points, others, sums, addLine);

  // The op's own body joins two halves, whose terms are already wide.
  auto all = llvm::to_vector(llvm::seq(op.getNumResults()));
  while (builder.lanes > 1) {
    int64_t half = builder.lanes /= 2;
    Values joined;
    while (joined.size() < sums.size())
      joined.append(evaluateBody(
          op, all,
          [&](unsigned i) {
            Value sum = sums[joined.size() + i % all.size()];
            int64_t first = i < all.size() ? half : 0;
            return half == 1
                       ? builder.extract(sum, first)
                       : builder.shuffle(sum, sum, half, [&](int64_t lane) {
                           return first + lane;
                         });
          },
          llvm::IsaPred<arith::ExtFOp>));
    sums = joined;
  }
  return sums;
}

} // namespace hc
