// The types of the Fourier transforms.

#include "dialect/Internal.h"
#include "dialect/Options.h"

namespace hc {

Inferred inferFourier(Operation *op) {
  Value input = op->getOperand(0);
  Element element = Element::of(input);
  if (failed(isa<RfftOp>(op) ? requireReal(op, input)
                             : requireFloats(op, input)))
    return failure();
  if (element.algebra > Algebra::Complex)
    return op->emitOpError("needs real or complex numbers, not ")
           << input.getType();
  Options options(op);
  Ints axes = options.axes(), shape(shapeOf(input));
  if (axes.empty())
    options.error() << "needs an axis to transform";
  options.fourierScale(1);
  if (options.failed())
    return failure();

  int64_t &last = shape[axes.back()];
  if (!isa<IrfftOp>(op)) {
    last = isa<RfftOp>(op) ? last / 2 + 1 : last;
    return RankedTensorType::get(shape, NumberType::get(op->getContext(),
                                                        Algebra::Complex,
                                                        element.scalar, false));
  }
  int64_t even = 2 * (last - 1);
  last = options.integer("size", std::max<int64_t>(even, 1),
                         std::max<int64_t>(even, 1), even + 1);
  if (options.failed())
    return failure();
  return RankedTensorType::get(shape, element.scalar);
}

} // namespace hc
