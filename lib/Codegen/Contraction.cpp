#include "lib/Codegen/Contraction.h"
#include "lib/Conversion/Stages.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

namespace hc {
namespace {

Matrix readMatrix(ValueRange parts) {
  ArrayRef<int64_t> shape = shapeOf(parts[0]);
  auto matrix = Matrix(int(shape[0]), int(shape[1]));
  for (auto [part, tensor] : llvm::enumerate(parts)) {
    DenseElementsAttr data;
    if (!matchPattern(tensor, m_Constant(&data)))
      return {};
    for (auto [i, entry] : llvm::enumerate(data.getValues<APFloat>()))
      matrix(int(i / shape[1]), int(i % shape[1])) +=
          entry.convertToDouble() * (part ? Coefficient(0, 1) : 1);
  }
  return matrix;
}

bool startsFromNothing(Value tensor) {
  auto fill = tensor.getDefiningOp<linalg::FillOp>();
  return fill ? matchPattern(fill.value(), m_AnyZeroFloat())
              : bool(tensor.getDefiningOp<tensor::EmptyOp>());
}

/// Walks from results to operands, collecting the ops that it passes.
struct Walker {
  SmallVector<Operation *> &ops;
  Value value;

  linalg::GenericOp take(StringRef stage) {
    auto op = value.getDefiningOp<linalg::GenericOp>();
    if (stageOf(op) != stage ||
        !llvm::all_of(op.getOutputs(), startsFromNothing))
      return {};
    ops.push_back(op);
    value = op.getOperand(0);
    return op;
  }

  Chain takeChain() {
    Chain chain;
    while (linalg::GenericOp op = take(stage::transform))
      chain.insert(
          chain.begin(),
          {op, 0, readMatrix(op.getInputs().drop_front(op.getNumResults()))});
    for (auto [i, transform] : llvm::enumerate(chain))
      transform.axis = 2 + i;
    return chain;
  }
};

} // namespace

std::optional<Contraction> Contraction::match(linalg::GenericOp finish) {
  Contraction c;
  c.finish = finish;
  Walker walker{c.ops, finish.getOperand(0)};
  for (Value input : finish.getInputs()) {
    auto slice = input.getDefiningOp<tensor::ExtractSliceOp>();
    if (slice && stageOf(slice.getSource().getDefiningOp()) == stage::scatter) {
      c.ops.push_back(slice);
      walker.value = slice.getSource();
    }
  }
  c.scatter = walker.take(stage::scatter);
  c.resultChain = walker.takeChain();
  c.combine = walker.take(stage::combine);
  c.products = walker.take(stage::products);
  if (!c.scatter || !c.products)
    return std::nullopt;
  c.results = (c.combine ? c.combine : c.products).getResults();

  ValueRange inputs = c.products.getInputs();
  c.data = inputs.take_front(inputs[0].getDefiningOp()->getNumResults());
  c.weights = inputs.drop_front(c.data.size());
  walker.take(stage::planes);
  c.dataChain = walker.takeChain();
  c.dataWindow = walker.take(stage::window);
  walker.value = inputs.back();
  c.weightChain = walker.takeChain();
  c.weightWindow = walker.take(stage::window);
  if (!c.dataWindow || !c.weightWindow ||
      !llvm::all_equal(
          {c.dataChain.size(), c.weightChain.size(), c.resultChain.size()}))
    return std::nullopt;
  return c;
}

SmallVector<Operation *> Contraction::additionsTo(unsigned accumulator) {
  SmallVector<Operation *> additions;
  Value sum = products.getBody()->getTerminator()->getOperand(accumulator);
  for (Operation *op = sum.getDefiningOp(); op;
       op = op->getOperand(0).getDefiningOp())
    additions.insert(additions.begin(), op);
  return additions;
}

size_t Contraction::columnAxis() {
  AffineMap map = scatter.getIndexingMapsArray().back();
  return map.getResult(0).isFunctionOfDim(map.getNumDims() - 1) ? 0 : 1;
}

ContractionShape Contraction::shape(bool live) {
  ArrayRef<int64_t> sizes = shapeOf(data[0]);
  ContractionShape shape{
      .groups = sizes[1],
      .rows = sizes[0],
      .columns = shapeOf(weights[0])[0],
      .depths = sizes.drop_front(2 + dataChain.size()).vec(),
      .products = int64_t(
          llvm::range_size(products.getBody()->getOps<arith::MulFOp>())),
      .accumulators = products.getNumResults(),
      .dataPlanes = int64_t(data.size()),
      .weightPlanes = int64_t(weights.size()),
      .resultPlanes = int64_t(results.size()),
      .elementBytes = typeOf(data[0]).getElementTypeBitWidth() / 8,
      .inPlace = data[0].getDefiningOp() == dataWindow &&
                 dataWindow.getOperand(0).getDefiningOp<linalg::GenericOp>(),
      .alongRows =
          columnAxis() == 0 &&
          !dataWindow.getIndexingMapsArray()[0].dropResult(1).isFunctionOfDim(
              0),
      .live = live};
  for (auto [in, weight, out] : llvm::zip(dataChain, weightChain, resultChain))
    shape.transforms.push_back(TransformShape::of(
        Scheme::pairwise(in.matrix, weight.matrix, out.matrix)));
  return shape;
}

} // namespace hc
