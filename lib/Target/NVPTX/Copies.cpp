// Brings slices of a layer's operands into shared memory.
//
// The evaluator builds each vector as for any other kernel. Where that comes to
// a plain load, perhaps under guards, the load becomes a `cp.async`.

#include "lib/Codegen/Contiguity.h"
#include "lib/Target/NVPTX/Kernels.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace hc {
namespace {

/// Rows are this much longer, so that those of a fragment are in different
/// banks.
int64_t paddingFor(bool alongDepth, int64_t elementBytes) {
  return alongDepth ? gpuVectorBytes / elementBytes : mmaColumns;
}

int64_t bytesOf(Value tensor) {
  return typeOf(tensor).getElementTypeBitWidth() / 8;
}

/// Puts `value` at `place` in shared memory.
void deliver(KernelBuilder &builder, Value value, const Index &place,
             int64_t bytes) {
  Operation *op = value.getDefiningOp();
  if (auto choice = dyn_cast<scf::IfOp>(op)) {
    OpBuilder::InsertionGuard guard(builder);
    for (scf::YieldOp yield : {choice.thenYield(), choice.elseYield()}) {
      builder.setInsertionPoint(yield);
      deliver(builder,
              yield.getOperand(cast<OpResult>(value).getResultNumber()), place,
              bytes);
    }
    return;
  }
  auto vector = dyn_cast<vector::LoadOp>(op);
  bool isPlain = vector ? int64_t(vector.getAlignment().value_or(0)) >= bytes
                        : isa<memref::LoadOp>(op);
  if (!isPlain || !isa<BlockArgument>(op->getOperand(0)))
    return builder.store(value, builder.scratch(), place.spread());
  nvgpu::DeviceAsyncCopyOp::create(
      builder, nvgpu::DeviceAsyncTokenType::get(builder.getContext()),
      builder.scratch(), builder.materialize(place), op->getOperand(0),
      op->getOperand(1), builder.getIndexAttr(builder.lanes), Value(),
      UnitAttr());
}

} // namespace

int64_t SharedOperand::bound(int64_t extent, int64_t depth,
                             int64_t elementBytes) {
  return std::max(extent * (depth + paddingFor(true, elementBytes)),
                  depth * (extent + paddingFor(false, elementBytes)));
}

SharedOperand::SharedOperand(linalg::GenericOp window, int64_t extent,
                             const GpuTile &tile, const Program &program)
    : tensors(window.getResults()), tile(tile), extent(extent),
      alongDepth(program.placements.contains(tensors[0]) ||
                 cheapestAxis(window, program) != 0),
      pitch((alongDepth ? tile.depth : extent) +
            paddingFor(alongDepth, bytesOf(tensors[0]))),
      planeSize(pitch * (alongDepth ? extent : tile.depth)) {}

void SharedOperand::copy(Evaluator &evaluator, const Index &group,
                         const Index &tileNumber, const Index &slice,
                         const Index &stage) const {
  KernelBuilder &builder = evaluator.builder;
  ArrayRef<int64_t> shape = shapeOf(tensors[0]);
  int64_t element = bytesOf(tensors[0]), lanes = gpuVectorBytes / element;
  while ((alongDepth ? shape.back() : shape[0]) % lanes)
    lanes /= 2;
  builder.lanes = lanes;

  // All these count vectors along the contiguous axis.
  int64_t outerLanes = alongDepth ? 1 : lanes, depthLanes = lanes / outerLanes;
  int64_t outers = extent / outerLanes, steps = tile.depth / depthLanes;
  Ints depths(shape.drop_front(2));
  depths.back() /= depthLanes;
  auto copyVector = [&](const Index &number) {
    Indices at = builder.split(number, alongDepth ? Ints{outers, steps}
                                                  : Ints{steps, outers});
    const Index &outer = at[!alongDepth], &step = at[alongDepth];
    Index row = tileNumber * outers + outer, k = slice * steps + step;
    SmallVector<Index> places;
    for (int64_t plane = 0; plane < planes(); ++plane) {
      places.push_back(
          address(stage, plane, outer * outerLanes, step * depthLanes));
      builder.materialize(places.back());
    }
    auto load = [&] {
      Indices index = {row * outerLanes, group};
      index.append(builder.split(k, depths));
      index.back() = index.back() * depthLanes;
      (alongDepth ? index.back() : index[0]).lane = 1;
      return evaluator.evaluate(tensors, index);
    };
    Values values = builder.branch(
        builder.both(
            builder.isWithin(row, 0, shape[0] / outerLanes),
            builder.isWithin(k, 0, ShapedType::getNumElements(depths))),
        load, [&] {
          return Values(planes(),
                        builder.constant(Element::of(tensors[0]).scalar, 0));
        });
    for (auto [value, place] : llvm::zip(values, places))
      deliver(builder, value, place, lanes * element);
  };

  // Unrolled copies keep their rows' addresses in registers. Narrow ones would
  // be too many.
  constexpr int64_t maxUnrolled = 4;
  int64_t threads = tile.threads(), rounds = ceilDiv(outers * steps, threads);
  auto round = [&](const Index &i) {
    Index number = i * threads + builder.thread;
    builder.when(builder.isWithin(number, 0, outers * steps),
                 [&] { copyVector(number); });
  };
  if (rounds > maxUnrolled)
    return builder.loop(0, rounds, 1, round);
  for (int64_t i = 0; i < rounds; ++i)
    builder.scoped([&] { round(i); });
}

} // namespace hc
