// Running sums.

#include "lib/Conversion/Reduction.h"
#include "lib/Conversion/Stages.h"
#include "lib/Schedule/Axis.h"

namespace hc {

Planes convertScan(LinalgBuilder &builder, Operation *op,
                   ArrayRef<Planes> operands) {
  if (!isa<CumsumOp>(op))
    return {};
  const Planes &input = operands[0];
  ArrayRef<int64_t> shape = shapeOf(input[0]);
  int64_t axis = Options(op).axis();
  if (shape[axis] == 1)
    return builder.map(input);
  Type scalar = Element::of(input[0]).scalar;
  bool isFloat = isa<FloatType>(scalar);
  Subscripts result = builder.dims(shape.size()), index = result;
  index[axis] = builder.getAffineDimExpr(shape.size());
  Planes zeros(
      input.size(),
      builder.filled(shape, isFloat ? builder.getF64Type() : scalar, 0));
  Planes sums = builder.generic(
      shape.size() + 1, builder.read(input, index), zeros, result,
      [&](ArrayRef<Scalar> values) {
        Scalar counts =
            builder.loopIndex(int64_t(shape.size()))
                .compare(arith::CmpIPredicate::sle, builder.loopIndex(axis));
        Scalars next;
        for (auto [sum, x] : llvm::zip(values.take_back(input.size()), values))
          next.push_back(
              counts.select(sum + x.resize(sum.value.getType()), sum));
        return next;
      });
  return finishSums(builder, op, builder.mark(sums, stage::scan, axis), {}, {});
}

// A line is one thread's work. Cut into pieces, it is the running sum of each,
// plus that of the totals before it.
Term stageScan(ImplicitLocOpBuilder &builder, Operation *op) {
  constexpr int64_t piece = 1024, enoughLines = 64;
  if (!isa<CumsumOp>(op))
    return {};
  Term input{&builder, op->getOperand(0)};
  int64_t axis = Options(op).axis(), size = input.shape()[axis],
          count = ceilDiv(size, piece);
  if (size < 16 * piece || input.count() / size >= enoughLines)
    return {};
  Term padded = input.pad(axis, 0, count * piece - size);
  Ints shape(input.shape());
  shape[axis] = count;
  shape.insert(shape.begin() + axis + 1, piece);
  auto run = [](Term u, int64_t along) {
    return u.apply<CumsumOp>({}, Given("axis", along));
  };
  Type scalar = input.element().scalar;
  Term pieces = padded.reshape(shape),
       wide =
           isa<FloatType>(scalar) ? pieces.cast(builder.getF64Type()) : pieces;
  Term before =
      run(wide.sum(axis + 1).slice(axis, 0, count - 1).pad(axis, 1, 0), axis);
  return (run(wide, axis + 1) + before)
      .cast(scalar)
      .reshape(padded.shape())
      .slice(axis, 0, size);
}

} // namespace hc
