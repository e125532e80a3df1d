// Slice assignment and bucketing, as selections and gathers.

#include "lib/Transforms/Decompose.h"

namespace hc {

Term decomposeAssign(ImplicitLocOpBuilder &builder, AssignOp op) {
  auto [axis, start, step, size] = Options(op).slice();
  Term u{&builder, op.getInput()};
  Ints shape(u.shape());
  int64_t stop = start + (size - 1) * step + 1,
          after = std::exchange(shape[axis], size) - stop;
  Term value = u.sibling(op.getValue()).broadcast(shape);
  auto place = [&](Term slice) {
    return slice.spread(axis, step).pad(axis, start, after);
  };
  Ints line(u.rank(), 1);
  line[axis] = size;
  Term yes = Term::create<ConstantOp>(
      builder, {}, {{"value", true}, {"type", builder.getI1Type()}});
  return place(yes.broadcast(line)).select(place(value), u);
}

// Counts the passed edges among a few that are evenly spaced, which needs no
// gather, and then searches between two of those by halves.
Term decomposeBucketize(ImplicitLocOpBuilder &builder, BucketizeOp op) {
  constexpr int64_t firstWays = 32;
  Term given{&builder, op.getInput()};
  int64_t axis = given.rank(), count = shapeOf(op.getEdges()).back();
  Term x = given.unsqueeze(axis + 1),
       edges = given.sibling(op.getEdges()).aligned(axis + 1);
  Type counter = builder.getIntegerType(llvm::isInt<31>(count) ? 32 : 64);
  Term zero =
      Term::create<ConstantOp>(builder, {}, {{"value", 0}, {"type", counter}});
  // A NaN lies below no edge.
  auto passed = [&](Term edge, int64_t width) {
    return x.compare(Options(op).flag("right") ? "lt" : "le", edge)
        .select(zero, zero.constant(double(width)));
  };
  auto width = int64_t(std::bit_ceil(uint64_t(ceilDiv(count + 1, firstWays))));
  Term found = zero, last = zero.constant(double(count - 1));
  for (int64_t cut = width - 1; cut < count; cut += width)
    found = found + passed(edges.slice(axis, cut, 1), width);
  while (width /= 2) {
    Term cut = (found + double(width - 1)).apply<MinimumOp>(last);
    found =
        found + passed(edges.apply<GatherOp>(cut, Given("axis", axis)), width);
  }
  return found.apply<MinimumOp>(zero.constant(double(count)))
      .cast(builder.getI64Type())
      .reshape(given.shape());
}

} // namespace hc
