// Matrix products, as convolutions or as sums of elementwise products.

#include "lib/Transforms/Decompose.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace hc {

/// Where the matrices of `b` lie side by side in memory, as the modes of a
/// neural operator do, packing them costs more than a few rows of products.
/// Each lane then takes a matrix. Otherwise this returns nothing.
static Term acrossMatrices(Term a, Term b) {
  constexpr int64_t maxRows = 8, leastLanes = 4;
  int64_t rows = a.shape()[a.rank() - 2], depth = a.shape().back(),
          columns = b.shape().back(), count = b.count() / depth / columns;
  Value source = b.value;
  while (auto reshape = source.getDefiningOp<ReshapeOp>())
    source = reshape.getInput();
  auto transpose = source.getDefiningOp<TransposeOp>();
  if (!transpose || rows > maxRows)
    return {};
  Ints axes = Options(transpose).axes(), batch;
  int64_t innermost = -1, lanes = 1;
  for (auto [axis, size] : llvm::zip(axes, shapeOf(source)))
    if (size > 1 && axis > innermost)
      std::tie(innermost, lanes) = std::pair(axis, size);
  bool isAcross = false;
  for (auto [axis, size] : llvm::zip(axes, shapeOf(source)))
    if (ShapedType::getNumElements(batch) < count) {
      batch.push_back(size);
      isAcross |= axis == innermost;
    }
  if (!isAcross || lanes < leastLanes ||
      ShapedType::getNumElements(batch) != count)
    return {};
  auto shaped = [&](Term matrices, ArrayRef<int64_t> sizes) {
    Ints shape = batch;
    llvm::append_range(shape, sizes);
    return matrices.reshape(shape);
  };
  return (shaped(a, {rows, depth, 1}) * shaped(b, {1, depth, columns}))
      .sum(int64_t(batch.size()) + 1);
}

// The leading axes that both operands have are the groups of a convolution.
// Those that only one has are more of its rows or columns.
Term decomposeMatmul(ImplicitLocOpBuilder &builder, MatmulOp op) {
  ArrayRef<int64_t> shape = shapeOf(op);
  auto rank = int64_t(shape.size());
  Term a = Term{&builder, op.getLhs()}.aligned(rank),
       b = a.sibling(op.getRhs()).aligned(rank);
  if (!op.getProductAttr() && a.shape().drop_back(2) == b.shape().drop_back(2))
    if (Term product = acrossMatrices(a, b))
      return product.reshape(shape);
  Ints rows, groups, columns;
  auto sizesOf = [&](ArrayRef<int64_t> axes) {
    return llvm::map_to_vector(axes, [&](int64_t axis) { return shape[axis]; });
  };
  for (int64_t axis = 0; axis + 2 < rank; ++axis)
    (b.shape()[axis] == 1   ? rows
     : a.shape()[axis] == 1 ? columns
                            : groups)
        .push_back(axis);
  int64_t count = ShapedType::getNumElements(sizesOf(groups)),
          depth = a.shape().back();
  rows.push_back(rank - 2);
  columns.push_back(rank - 1);
  auto order = llvm::to_vector(llvm::concat<int64_t>(rows, groups, columns));
  auto depthLast =
      llvm::to_vector(llvm::concat<int64_t>(groups, columns, rows));
  Term input =
      a.transpose(order).reshape({a.count() / count / depth, count * depth});
  Term weight = b.transpose(depthLast).reshape({b.count() / depth, depth});
  return input
      .apply<ConvOp>(weight,
                     {{"groups", count}, {"product", op.getProductAttr()}})
      .reshape(sizesOf(order))
      .transpose(invertPermutationVector(order));
}

} // namespace hc
