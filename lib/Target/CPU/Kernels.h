// The kinds of CPU kernel.

#ifndef HC_TARGET_CPU_KERNELS_H
#define HC_TARGET_CPU_KERNELS_H

#include "lib/Codegen/Epilogue.h"
#include "lib/Codegen/Target.h"
#include "lib/Schedule/Axis.h"

namespace hc {

/// Adds the launches for a group that has a layer.
void emitLayer(Group &group, const ContractionShape &shape,
               const Blocking &blocking, const Machine &machine,
               Program &program);

/// Takes a run of vectors through a chain of transforms.
struct ChainRun {
  /// An index into the chain's tensors. The run fills in the point axes and
  /// `vectorAxis`, of which it takes `vectorAxisSize` elements from there.
  Indices index;
  size_t vectorAxis;
  int64_t vectorAxisSize;
  Index firstVector, endVector;
  /// Both also receive the number of the vector.
  function_ref<Values(const Indices &, const Index &)> source;
  function_ref<void(const Indices &, const Index &, ValueRange)> sink;
  /// If given, the sink gets boxes of these sizes in one scope.
  ArrayRef<int64_t> boxes;
};
void emitChain(KernelBuilder &builder, const Chain &chain, const ChainRun &run);

/// Planes of rows, for each point: staged data, or results that wait.
struct Slab {
  Value memory;
  Index base;
  int64_t planes, rowStride, columnStride = 1, planeStride;

  Slab(int64_t planes, int64_t rows, int64_t columns, int64_t elementBytes);
  int64_t size(int64_t points) const { return points * planes * planeStride; }
  Index address(const Index &point, int64_t plane, const Index &row) const {
    return base + (point * planes + plane) * planeStride + row * rowStride;
  }
};

/// The packed weights of one group and chunk, as (slot, panel, plane, depth,
/// column).
struct Panels {
  Value memory;
  Index base;
  int64_t slotStride, panelStride;

  Index address(const Index &slot, const Index &panel) const {
    return base + slot * slotStride + panel * panelStride;
  }
};

/// One of the `count` short loops into which a block's products fall. Other
/// work that waits for memory is spread among them.
struct Turn {
  Index number;
  int64_t count;

  /// Runs `body` for this turn's share of a nest of loops.
  void share(KernelBuilder &builder, ArrayRef<int64_t> sizes,
             function_ref<void(Indices)> body) const {
    int64_t total = ShapedType::getNumElements(sizes);
    builder.loop(builder.divide(number * total, count),
                 builder.divide(number * total + total, count), 1,
                 [&](const Index &i) { body(builder.split(i, sizes)); });
  }
};

/// A layer's products and the memory that they work on.
struct Products {
  Products(Contraction &layer, const ContractionShape &shape,
           const Blocking &blocking);

  /// Part of one group and chunk: `rowTiles` from `tile`, by `panels` from
  /// `panel`.
  struct Block {
    Index group, tile, rowTiles, panel, panels, chunk;
  };

  /// Both slabs count from the block's first row, depth and column. There is no
  /// `data` if it is read in place.
  void emit(Evaluator &evaluator, const Block &block, const Slab *data,
            const Panels &weights, const Slab &results,
            function_ref<void(const Index &row, const Index &panel)> beforeTile,
            function_ref<void(const Turn &)> beforeTurn) const;

  /// `body` gets every `step`th row of the block, and its place in the slabs.
  void forEachRow(KernelBuilder &builder, const Block &block, int64_t step,
                  function_ref<void(const Index &, const Index &)> body) const;
  Index rowCount(KernelBuilder &builder, const Block &block) const {
    return builder.min(block.rowTiles * blocking.tileRows,
                       Index(shape.rows) - block.tile * blocking.tileRows);
  }

  /// The elements from one slot to the next, with so many `panels` in each.
  int64_t slotStride(int64_t panels) const;
  /// The block's part of `buffer`, which has all groups and chunks.
  Panels sharedPanels(KernelBuilder &builder, Buffer *buffer,
                      const Block &block) const;
  /// The chunk's first index on each depth axis.
  Indices chunkStart(KernelBuilder &builder, const Index &chunk) const;
  int64_t chunkDepth() const { return shape.depth() / blocking.chunks; }
  int64_t panelWidth() const { return blocking.tileVectors * blocking.lanes; }
  int64_t planeSize() const { return chunkDepth() * panelWidth(); }
  int64_t panelSize() const { return shape.weightPlanes * planeSize(); }

  Contraction &layer;
  const ContractionShape &shape;
  const Blocking &blocking;
  /// For each point axis.
  Ints pointCounts, slotCounts;
  /// For each depth axis: the parts that chunks cut it into, and their size.
  Ints chunkCounts, chunkSizes;

  /// An index of the data or the weights, with its point axes at 0.
  Indices operandIndex(const Index &first, const Index &group,
                       ArrayRef<Index> rest) const {
    Indices index = {first, group};
    index.resize(2 + pointCounts.size());
    llvm::append_range(index, rest);
    return index;
  }
  ArrayRef<Index> pointOf(const Indices &index) const {
    return ArrayRef(index).slice(2, pointCounts.size());
  }
};

/// Takes the results of a block back through the transforms and the epilogue.
struct Finisher : Epilogue {
  const Products &p;
  const Program &program;
  const Slab &results;

  void emit(const Products::Block &block);
  /// Fetches the memory to which a register tile's results will go.
  void prefetch(const Index &row, const Index &panel, const Index &groupIndex);

  /// Fetches a share of what the block's epilogue reads and writes.
  void rehearse(const Products::Block &block, const Turn &turn);

private:
  void emitRow(const Products::Block &block, const Index &row,
               const Index &place, const Index &first, const Index &end);

  void emitTransposed(const Products::Block &block, const Index &row,
                      const Index &place);
  Values load(const Products::Block &block, const Index &point,
              const Index &place, const Index &vector);
  Index endVector(const Products::Block &block);
};

/// Transforms and lays out the weights of the block's chunk and panels.
void packWeights(const Products &products, Evaluator &evaluator,
                 const Program &program, const Products::Block &block,
                 const Panels &panels);

/// Fetches a share of what that would read.
void rehearsePacking(const Products &products, Evaluator &evaluator,
                     const Program &program, const Products::Block &block,
                     const Turn &turn);

/// Adds the launch that packs all the weights, and returns their buffer.
Buffer *emitPacking(const Products &products, Program &program, Space space,
                    bool atLoad);

/// Gathers and transforms a layer's data.
class Stager {
public:
  Stager(const Products &products, const Machine &machine);

  /// Stages the block's chunk in scratch memory.
  Slab stageBlock(Evaluator &evaluator, const Products::Block &block) const;
  /// Adds a launch that stages all the data, for threads to share.
  void emitLaunch(Program &program, bool atLoad);
  /// The block's part of that.
  Slab sharedSlab(KernelBuilder &builder, const Products::Block &block) const;

private:
  Slab slabFor(int64_t rows) const;
  /// Stages vectors `first` up to `end` of the line that `row` and the depth's
  /// `digits` fix. The slab starts at row `origin`.
  void stageLine(Evaluator &evaluator, const Slab &slab,
                 const Products::Block &block, const Index &origin,
                 const Index &row, Indices digits, const Index &first,
                 const Index &end) const;

  const Products &p;
  /// The size of the axis along which the vectors lie, and of a vector.
  int64_t channels, lanes;
  Buffer *shared = nullptr;
};

/// The position of `digits` in the mixed radix `sizes`.
inline Index flatten(ArrayRef<Index> digits, ArrayRef<int64_t> sizes) {
  Index position;
  for (auto [digit, size] : llvm::zip(digits, sizes))
    position = position * size + digit;
  return position;
}

} // namespace hc

#endif
