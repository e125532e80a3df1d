#include "lib/Conversion/Builder.h"
#include "lib/Conversion/Stages.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

namespace hc {
namespace {

TypedAttr numberAttr(Type type, double number) {
  if (auto vector = dyn_cast<VectorType>(type))
    return SplatElementsAttr::get(
        vector, Attribute(numberAttr(vector.getElementType(), number)));
  if (isa<FloatType>(type))
    return FloatAttr::get(type, number);
  return IntegerAttr::get(type, int64_t(number));
}

template <typename FloatOp, typename IntegerOp>
Scalar arithmetic(Scalar a, Scalar b) {
  return isa<FloatType>(getElementTypeOrSelf(a.value)) ? a.apply<FloatOp>(b)
                                                       : a.apply<IntegerOp>(b);
}

SmallVector<OpFoldResult> indexAttrs(Builder &builder, ArrayRef<int64_t> list) {
  return getAsIndexOpFoldResult(builder.getContext(), list);
}

} // namespace

Scalar Scalar::constant(double number) const {
  return {builder, arith::ConstantOp::create(
                       *builder, numberAttr(value.getType(), number))};
}

Scalar Scalar::compare(arith::CmpFPredicate predicate, Scalar other) const {
  return {builder,
          arith::CmpFOp::create(*builder, predicate, value, other.value)};
}

Scalar Scalar::compare(arith::CmpIPredicate predicate, Scalar other) const {
  return {builder,
          arith::CmpIOp::create(*builder, predicate, value, other.value)};
}

Scalar Scalar::resize(Type type) const {
  if (type == value.getType())
    return *this;
  return getElementTypeOrSelf(type).isF64() ? convert<arith::ExtFOp>(type)
                                            : convert<arith::TruncFOp>(type);
}

Scalar Scalar::addProduct(Scalar a, Scalar b, int sign) const {
  auto fused = arith::FastMathFlags::contract;
  Value product = arith::MulFOp::create(*builder, a.value, b.value, fused);
  if (sign < 0)
    return {builder, arith::SubFOp::create(*builder, value, product, fused)};
  return {builder, arith::AddFOp::create(*builder, value, product, fused)};
}

Scalar Scalar::operator+(Scalar other) const {
  return arithmetic<arith::AddFOp, arith::AddIOp>(*this, other);
}
Scalar Scalar::operator-(Scalar other) const {
  return arithmetic<arith::SubFOp, arith::SubIOp>(*this, other);
}
Scalar Scalar::operator*(Scalar other) const {
  return arithmetic<arith::MulFOp, arith::MulIOp>(*this, other);
}

Subscripts LinalgBuilder::dims(size_t count) {
  return Subscripts(getMultiDimIdentityMap(count).getResults());
}

Scalar LinalgBuilder::loopIndex(int64_t loop) {
  return Scalar{this, linalg::IndexOp::create(*this, loop)}
      .convert<arith::IndexCastOp>(getI64Type());
}

SmallVector<Access> LinalgBuilder::read(ValueRange tensors,
                                        const Subscripts &index) {
  return llvm::to_vector_of<Access>(llvm::map_range(
      tensors, [&](Value tensor) { return Access{tensor, index}; }));
}

Access LinalgBuilder::broadcast(Value tensor, ArrayRef<int64_t> shape) {
  Access access{tensor, {}};
  size_t axis = shape.size() - shapeOf(tensor).size();
  for (int64_t size : shapeOf(tensor)) {
    access.index.push_back(size == shape[axis] ? getAffineDimExpr(axis)
                                               : getAffineConstantExpr(0));
    ++axis;
  }
  return access;
}

std::unique_ptr<Block> LinalgBuilder::buildBody(ArrayRef<Access> inputs,
                                                ValueRange outputs, Body body) {
  auto block = std::make_unique<Block>();
  InsertionGuard guard(*this);
  setInsertionPointToEnd(block.get());
  Scalars arguments;
  auto addArgument = [&](Value tensor) {
    arguments.push_back(
        {this, block->addArgument(getElementTypeOrSelf(tensor), getLoc())});
  };
  for (const Access &input : inputs)
    addArgument(input.tensor);
  llvm::for_each(outputs, addArgument);
  Scalars results = body ? body(arguments) : arguments;
  linalg::YieldOp::create(
      *this, llvm::map_to_vector(results, [](Scalar s) { return s.value; }));
  return block;
}

Planes LinalgBuilder::assemble(size_t loops, ArrayRef<Access> inputs,
                               ValueRange outputs, const Subscripts &index,
                               std::unique_ptr<Block> body) {
  SmallVector<Value> tensors;
  SmallVector<AffineMap> maps;
  for (const Access &input : inputs) {
    tensors.push_back(input.tensor);
    maps.push_back(AffineMap::get(loops, 0, input.index, getContext()));
  }
  maps.append(outputs.size(), AffineMap::get(loops, 0, index, getContext()));
  SmallVector<utils::IteratorType> kinds;
  for (size_t loop = 0; loop < loops; ++loop)
    kinds.push_back(maps.back().isFunctionOfDim(loop)
                        ? utils::IteratorType::parallel
                        : utils::IteratorType::reduction);
  auto op = linalg::GenericOp::create(*this, outputs.getTypes(), tensors,
                                      outputs, maps, kinds);
  op.getRegion().push_back(body.release());
  return op.getResults();
}

Planes LinalgBuilder::generic(size_t loops, ArrayRef<Access> inputs,
                              ValueRange outputs, const Subscripts &index,
                              Body body) {
  return assemble(loops, inputs, outputs, index,
                  buildBody(inputs, outputs, body));
}

Planes LinalgBuilder::map(ArrayRef<int64_t> shape, ArrayRef<Access> inputs,
                          Body body) {
  std::unique_ptr<Block> block = buildBody(inputs, {}, body);
  Planes outputs;
  for (Type type : block->back().getOperandTypes()) {
    outputs.push_back(empty(shape, type));
    block->addArgument(type, getLoc());
  }
  return assemble(shape.size(), inputs, outputs, dims(shape.size()),
                  std::move(block));
}

Planes LinalgBuilder::map(ValueRange tensors, Body body) {
  ArrayRef<int64_t> shape = shapeOf(tensors[0]);
  return map(shape, read(tensors, dims(shape.size())), body);
}

Value LinalgBuilder::empty(ArrayRef<int64_t> shape, Type scalar) {
  return tensor::EmptyOp::create(*this, shape, scalar);
}

Value LinalgBuilder::scalar(Type type, double number) {
  return arith::ConstantOp::create(*this, numberAttr(type, number));
}

Value LinalgBuilder::filled(ArrayRef<int64_t> shape, Type type, double number) {
  Value value = scalar(type, number);
  return linalg::FillOp::create(*this, value, empty(shape, type)).getResult(0);
}

Value LinalgBuilder::floats(ArrayRef<int64_t> shape, Type scalar,
                            ArrayRef<double> data) {
  auto items = llvm::map_to_vector(data, [&](double number) -> Attribute {
    return numberAttr(scalar, number);
  });
  return arith::ConstantOp::create(
      *this,
      DenseElementsAttr::get(RankedTensorType::get(shape, scalar), items));
}

Value LinalgBuilder::booleans(ArrayRef<int64_t> shape, ArrayRef<bool> data) {
  return arith::ConstantOp::create(
      *this,
      DenseElementsAttr::get(RankedTensorType::get(shape, getI1Type()), data));
}

Planes LinalgBuilder::pad(const Planes &planes, ArrayRef<int64_t> before,
                          ArrayRef<int64_t> after, double number) {
  auto isZero = [](int64_t count) { return count == 0; };
  if (llvm::all_of(before, isZero) && llvm::all_of(after, isZero))
    return planes;
  Value value = scalar(getElementTypeOrSelf(planes[0]), number);
  return llvm::map_to_vector<4>(planes, [&](Value plane) -> Value {
    return tensor::PadOp::create(*this, Type(), plane,
                                 indexAttrs(*this, before),
                                 indexAttrs(*this, after), value);
  });
}

Planes LinalgBuilder::slice(const Planes &planes, ArrayRef<int64_t> starts,
                            ArrayRef<int64_t> sizes, ArrayRef<int64_t> steps) {
  if (shapeOf(planes[0]) == sizes)
    return planes;
  return llvm::map_to_vector<4>(planes, [&](Value plane) -> Value {
    return tensor::ExtractSliceOp::create(
        *this, plane, indexAttrs(*this, starts), indexAttrs(*this, sizes),
        indexAttrs(*this, steps));
  });
}

Planes LinalgBuilder::mark(Planes planes, StringRef stage,
                           std::optional<int64_t> axis) {
  planes[0].getDefiningOp()->setAttr(stageAttr, getStringAttr(stage));
  if (axis)
    planes[0].getDefiningOp()->setAttr(axisAttr, getI64IntegerAttr(*axis));
  return planes;
}

} // namespace hc
