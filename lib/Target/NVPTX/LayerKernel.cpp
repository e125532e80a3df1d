// The kernel of a layer. A block has one tile of the results:
//
//   start to copy the first slices of the depth
//   for each slice:
//     wait for it; start to copy the next one into the stage that is now free
//     each warp adds its products
//   put the sums in shared memory, and take them out again along the columns
//   evaluate the epilogue, and store
//
// If several blocks share a sum, they store their parts. A second kernel adds
// those in order, and has the epilogue.

#include "lib/Codegen/Contiguity.h"
#include "lib/Target/NVPTX/Kernels.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace hc {
namespace {

/// Whether the tensor's elements are another's, each plane apart, in memory.
bool isPlainCopy(Value tensor, const Program &program, bool hasPlanes) {
  if (auto place = program.placements.find(tensor);
      place != program.placements.end())
    return !hasPlanes || place->second.buffer->space >= Space::Arena;
  Operation *op = tensor.getDefiningOp();
  auto generic = dyn_cast<linalg::GenericOp>(op);
  return op->getNumOperands() &&
         (generic ? llvm::hasSingleElement(*generic.getBody())
                  : isa<tensor::PadOp, tensor::ExtractSliceOp>(op)) &&
         isPlainCopy(op->getOperand(0), program, hasPlanes);
}

class LayerEmitter {
public:
  LayerEmitter(Group &group, const GpuTile &tile, const Machine &machine,
               Program &program)
      : group(group), layer(*group.layer), shape(layer.shape(false)),
        tile(tile), machine(machine), program(program),
        scalar(Element::of(layer.data[0]).scalar),
        // The caller's layout has neighbouring rows side by side.
        lanes(group.transposes ? 1 : gpuVectorBytes / shape.elementBytes) {
    while (shape.columns % lanes)
      lanes /= 2;
  }

  void emit() {
    if (needsPacking())
      emitPacking();
    if (tile.split > 1)
      parts = program.addBuffer(Space::Arena, scalar,
                                tile.split * shape.groups * shape.rows *
                                    shape.resultPlanes * shape.columns);
    emitProducts();
    if (parts)
      emitJoin();
  }

private:
  bool needsPacking() {
    if (group.weightsAtLoad)
      return true;
    // A filter's gradient reads its "weights" only a few times.
    if (layer.columnAxis() == 0)
      return false;
    Value window = layer.weights[0];
    size_t axis = cheapestAxis(layer.weightWindow, program).value_or(0);
    return !isPlainCopy(window, program, layer.weights.size() > 1) ||
           (axis && axis + 1 != shapeOf(window).size());
  }

  /// Gives the weights' window memory, with a column's depth in order.
  void emitPacking() {
    Ints sizes(shapeOf(layer.weights[0]));
    int64_t channels = sizes.back();
    sizes.back() *= shape.weightPlanes;
    Buffer *buffer = program.addBuffer(
        group.weightsAtLoad && !group.atLoad ? Space::Packed : Space::Arena,
        scalar, ShapedType::getNumElements(sizes));
    for (auto [i, plane] : llvm::enumerate(layer.weights))
      program.placements[plane] = {buffer, int64_t(i) * channels,
                                   computeStrides(sizes)};
    emitPointwise(
        Group{.root = layer.weightWindow, .atLoad = group.weightsAtLoad},
        machine, program);
  }

  Index partAddress(const Index &part, const Indices &cell,
                    int64_t plane) const {
    Index row = (part * shape.groups + cell[1]) * shape.rows + cell[0];
    return (row * shape.resultPlanes + plane) * shape.columns + cell[2];
  }

  /// Neighbouring threads get results that are neighbours in memory.
  Indices pickCell(KernelBuilder &builder, const Index &number, int64_t rows,
                   int64_t vectors) const {
    if (!group.transposes)
      return builder.split(number, {rows, vectors});
    return Indices(llvm::reverse(builder.split(number, {vectors, rows})));
  }

  Values sumSlices(Evaluator &evaluator, const Indices &block, Warp &warp,
                   const SharedOperand &data, const SharedOperand &weights) {
    KernelBuilder &builder = evaluator.builder;
    int64_t slices = ceilDiv(ceilDiv(shape.depth(), tile.depth), tile.split),
            ahead = tile.stages - 1;
    auto start = [&](const Index &number) {
      builder.when(builder.isWithin(number, 0, slices), [&] {
        Index slice = block[1] * slices + number,
              stage = builder.remainder(number, tile.stages);
        data.copy(evaluator, block[0], block[2], slice, stage);
        weights.copy(evaluator, block[0], block[3], slice, stage);
      });
      NVVM::CpAsyncCommitGroupOp::create(builder);
    };
    builder.loop(0, ahead, 1, start);
    return builder.loop(
        0, slices, 1, warp.zeros(), [&](const Index &number, ValueRange sums) {
          NVVM::CpAsyncWaitGroupOp::create(builder, ahead - 1);
          NVVM::Barrier0Op::create(builder);
          if (slices > ahead)
            start(number + ahead);
          else
            NVVM::CpAsyncCommitGroupOp::create(builder);
          return warp.multiply(builder.remainder(number, tile.stages), sums);
        });
  }

  void emitProducts() {
    // The blocks that read the same data run side by side.
    Ints grid = {shape.groups, tile.split, ceilDiv(shape.rows, tile.rows),
                 ceilDiv(shape.columns, tile.columns)};
    KernelBuilder builder(scalar.getContext(),
                          ShapedType::getNumElements(grid) * tile.threads(),
                          tile.threads());
    Evaluator evaluator(builder, program, group.root);
    Indices block = builder.split(builder.block, grid);
    SharedOperand data(layer.dataWindow, tile.rows, tile, program),
        weights(layer.weightWindow, tile.columns, tile, program);
    weights.base = tile.stages * data.stageSize();
    int64_t pitch = tile.columns + (group.transposes ? 1 : mmaColumns);
    builder.reserveScratch(
        scalar, std::max(weights.base + tile.stages * weights.stageSize(),
                         shape.resultPlanes * tile.rows * pitch));
    auto shared = [&](size_t plane, const Index &row, const Index &column) {
      return ((row + int64_t(plane) * tile.rows) * pitch + column).spread();
    };

    Warp warp(evaluator, layer, tile, data, weights);
    Values sums = sumSlices(evaluator, block, warp, data, weights);
    NVVM::Barrier0Op::create(builder);
    warp.forEachPair(
        sums, [&](const Index &row, const Index &column, ValueRange planes) {
          for (auto [plane, value] : llvm::enumerate(planes))
            builder.store(value, builder.scratch(), shared(plane, row, column));
        });
    NVVM::Barrier0Op::create(builder);

    builder.lanes = lanes;
    int64_t vectors = tile.columns / lanes;
    builder.loop(
        0, tile.rows * vectors / tile.threads(), 1, [&](const Index &i) {
          Indices at = pickCell(builder, i * tile.threads() + builder.thread,
                                tile.rows, vectors);
          Index row = block[2] * tile.rows + at[0],
                vector = block[3] * vectors + at[1];
          int64_t allVectors = shape.columns / lanes;
          builder.when(
              builder.both(builder.isWithin(row, 0, shape.rows),
                           builder.isWithin(vector, 0, allVectors)),
              [&] {
                Indices cell = {
                    builder.assume(row, 0, shape.rows - 1), block[0],
                    (builder.assume(vector, 0, allVectors - 1) * lanes)
                        .spread()};
                Values planes;
                for (int64_t plane = 0; plane < shape.resultPlanes; ++plane)
                  planes.push_back(builder.load(
                      builder.scratch(), shared(plane, at[0], at[1] * lanes)));
                if (!parts)
                  return Epilogue{group, evaluator}.finishCell(cell, planes);
                for (auto [plane, value] : llvm::enumerate(planes))
                  builder.store(value, builder.memory(parts),
                                partAddress(block[1], cell, int64_t(plane)));
              });
        });
    finish(builder, 2 * shape.multiplications());
  }

  void emitJoin() {
    int64_t vectors = shape.columns / lanes;
    KernelBuilder builder(scalar.getContext(),
                          shape.groups * shape.rows * vectors,
                          machine.blockThreads);
    Evaluator evaluator(builder, program, group.root);
    builder.lanes = lanes;
    builder.forEachUnit([&](const Index &unit) {
      Indices at = pickCell(builder, unit, shape.rows, vectors);
      Indices cell = {at[0], builder.divide(unit, shape.rows * vectors),
                      (at[1] * lanes).spread()};
      Values zeros(shape.resultPlanes, builder.constant(scalar, 0));
      Values sums = builder.loop(
          0, tile.split, 1, zeros, [&](const Index &part, ValueRange given) {
            Values next;
            for (auto [plane, sum] : llvm::enumerate(given))
              next.push_back(builder.addScaled(
                  sum, 1,
                  builder.load(builder.memory(parts),
                               partAddress(part, cell, int64_t(plane)))));
            return next;
          });
      Epilogue{group, evaluator}.finishCell(cell, sums);
    });
    finish(builder, 0);
  }

  void finish(KernelBuilder &builder, double flops) {
    builder.finish(program, program.entry(group.atLoad), 1,
                   layerOf(layer.products), flops);
  }

  Group &group;
  Contraction &layer;
  ContractionShape shape;
  const GpuTile &tile;
  const Machine &machine;
  Program &program;
  Type scalar;
  /// The columns that a thread takes through the epilogue together.
  int64_t lanes;
  /// The sums of a split, as (part, group, row, plane, column).
  Buffer *parts = nullptr;
};

} // namespace

void emitGpuLayer(Group &group, const GpuTile &tile, const Machine &machine,
                  Program &program) {
  LayerEmitter(group, tile, machine, program).emit();
}

} // namespace hc
