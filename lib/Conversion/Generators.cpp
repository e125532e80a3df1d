// Ops that make a tensor from no other.

#include "lib/Conversion/Conversion.h"

namespace hc {
namespace {

Value constant(LinalgBuilder &builder, ConstantOp op) {
  RankedTensorType type = typeOf(op);
  if (auto data = dyn_cast<DenseElementsAttr>(op.getValueAttr()))
    return arith::ConstantOp::create(builder, data);
  // A double would round the largest integers.
  auto integer = dyn_cast<IntegerAttr>(op.getValueAttr());
  if (integer && integer.getType() == type.getElementType())
    return arith::ConstantOp::create(
        builder, DenseElementsAttr::get(type, integer.getValue()));
  return builder.floats({}, type.getElementType(),
                        Options(op).number("value", 0));
}

Planes iota(LinalgBuilder &builder, IotaOp op) {
  int64_t rank = typeOf(op).getRank();
  int64_t axis = llvm::mod(Options(op).integer("axis", 0, -rank), rank);
  return builder.map(shapeOf(op), {}, [&](ArrayRef<Scalar>) {
    return Scalars{
        convertScalar(builder.loopIndex(axis), Element::of(op).scalar)};
  });
}

/// A bijection on 32 bits in which each affects all. The constants are those of
/// Chris Wellons's lowbias32.
Scalar mix(Scalar x) {
  auto fold = [&](int bits) {
    x = x.apply<arith::XOrIOp>(x.apply<arith::ShRUIOp>(x.constant(bits)));
  };
  fold(16);
  x = x * double(0x7feb352d);
  fold(15);
  x = x * double(int32_t(0x846ca68b));
  fold(16);
  return x;
}

Planes uniform(LinalgBuilder &builder, UniformOp op, Value key) {
  ArrayRef<int64_t> shape = shapeOf(op);
  auto half = [&](Scalar x, int which) {
    return x.apply<arith::ShRUIOp>(x.constant(32 * which))
        .convert<arith::TruncIOp>(builder.getI32Type());
  };
  return builder.map(shape, Access{key}, [&](ArrayRef<Scalar> values) {
    Scalar position = values[0].constant(0);
    for (auto [loop, size] : llvm::enumerate(shape))
      position = position * double(size) + builder.loopIndex(int64_t(loop));
    Scalar stream =
        values[0].constant(double(Options(op).integer("stream", 0, 0)));
    Scalar first = mix(half(values[0], 0) + mix(half(stream, 0))),
           second = mix(half(values[0], 1) + half(stream, 1) + first);
    Scalar bits = mix(half(position, 0).apply<arith::XOrIOp>(first));
    if (!llvm::isUInt<32>(typeOf(op).getNumElements()))
      bits = mix(bits + half(position, 1));
    bits = mix(bits + second);
    return Scalars{bits.apply<arith::ShRUIOp>(bits.constant(8))
                       .convert<arith::SIToFPOp>(Element::of(op).scalar) *
                   0x1p-24};
  });
}

} // namespace

Planes convertGenerator(LinalgBuilder &builder, Operation *op,
                        ArrayRef<Planes> operands) {
  if (auto given = dyn_cast<ConstantOp>(op))
    return {constant(builder, given)};
  if (auto indices = dyn_cast<IotaOp>(op))
    return iota(builder, indices);
  if (auto random = dyn_cast<UniformOp>(op))
    return uniform(builder, random, operands[0][0]);
  return {};
}

} // namespace hc
