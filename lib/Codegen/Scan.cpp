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
        // Each lane takes in the one before it, then the two before those, and
        // so on.
        for (int64_t reach = 1; reach < span; reach *= 2)
          sum = sum + Scalar{&builder,
                             builder.shuffle(sum.value, sum.constant(0).value,
                                             span, [&](int64_t lane) {
                                               return lane < reach
                                                          ? span
                                                          : lane - reach;
                                             })};
        sum = sum.resize(carry.value.getType());
        sums.push_back((sum + carry).value);
        after.push_back(
            span > 1 ? (carry + Scalar{&builder, builder.splat(builder.extract(
                                                     sum.value, span - 1))})
                           .value
                     : sums.back());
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
  int64_t whole = isAlong ? size / lanes * lanes : size;
  sums = builder.loop(0, whole, isAlong ? lanes : 1, sums, step);
  if (whole == size)
    return;
  for (Value &sum : sums)
    sum = builder.extract(sum, 0);
  llvm::SaveAndRestore<int64_t> wide(builder.lanes, 1);
  builder.loop(whole, size, 1, sums, step);
}

} // namespace hc
