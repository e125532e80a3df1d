// The evaluator's running sums.

#include "lib/Codegen/Evaluator.h"
#include "lib/Conversion/Builder.h"
#include "lib/Conversion/Stages.h"

#include "llvm/Support/SaveAndRestore.h"

namespace hc {

void Evaluator::scanLines(linalg::GenericOp op, std::vector<Indices> lines,
                          function_ref<void(const Indices &)> store) {
  size_t axis = markedAxis(op), rank = shapeOf(op.getResult(0)).size();
  int64_t size = shapeOf(op.getResult(0))[axis], lanes = builder.lanes;
  bool isAlong = lines[0][axis].lane;
  auto step = [&](const Index &place, ValueRange before) {
    Values after;
    int64_t span = isAlong ? builder.lanes : 1;
    for (Indices &line : lines) {
      line[axis] = span > 1 ? place.spread() : place;
      Indices index(ArrayRef(line).take_front(rank));
      Values sums;
      for (Value term : evaluate(op.getInputs(), index)) {
        Scalar carry{&builder, before[after.size()]};
        Scalar sum{&builder, term};
        if (span == 1) {
          sums.push_back((sum.resize(carry.value.getType()) + carry).value);
          after.push_back(sums.back());
          continue;
        }
        // The upper half of each run of lanes takes in the total of the lower.
        for (int64_t half = 1; half < span; half *= 2)
          sum = sum + Scalar{&builder,
                             builder.shuffle(sum.value, sum.constant(0).value,
                                             span, [&](int64_t lane) {
                                               return lane & half
                                                          ? (lane & -half) - 1
                                                          : span + lane;
                                             })};
        // Only the carry is wide.
        Scalar total{&builder, builder.extract(sum.value, span - 1)};
        Scalar start{&builder,
                     builder.splat(carry.resize(total.value.getType()).value)};
        sums.push_back((sum + start)
                           .resize(builder.vectorOf(carry.value.getType()))
                           .value);
        after.push_back((carry + total.resize(carry.value.getType())).value);
      }
      bind(op.getResults(), index, sums);
      store(line);
    }
    return after;
  };

  Values sums;
  for (const Indices &line : lines)
    sums.append(
        evaluate(op.getOutputs(), Indices(ArrayRef(line).take_front(rank))));
  if (isAlong)
    for (Value &sum : sums)
      sum = builder.extract(sum, 0);
  int64_t whole = isAlong ? size / lanes * lanes : size;
  sums = builder.loop(0, whole, isAlong ? lanes : 1, sums, step);
  llvm::SaveAndRestore<int64_t> wide(builder.lanes, 1);
  builder.loop(whole, size, 1, sums, step);
}

} // namespace hc
