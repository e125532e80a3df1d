// The parts of a layer's GPU kernel, which is an implicit matrix product.

#ifndef HC_TARGET_NVPTX_KERNELS_H
#define HC_TARGET_NVPTX_KERNELS_H

#include "lib/Codegen/Epilogue.h"
#include "lib/Schedule/Axis.h"
#include "lib/Target/NVPTX/Gpu.h"

namespace hc {

inline constexpr int64_t warpSize = 32;
/// The shape of one `mma`. A warp's results are fragments of these rows and
/// columns, also where the ordinary cores multiply.
inline constexpr int64_t mmaRows = 16, mmaColumns = 8, mmaDepth = 8;

enum class Multiplier {
  Fma,
  /// Tensor cores, on each factor's leading bits and on the rest.
  SplitTf32,
  Tf32
};

/// The parameters of the kernel.
struct GpuTile {
  /// The results of a block, and of each of its warps.
  int64_t rows, columns, warpRows, warpColumns;
  /// Shared memory holds `stages` slices of the operands, each of this depth.
  int64_t depth = 0, stages = 0;
  /// So many blocks share the sum of one tile.
  int64_t split = 1;
  Multiplier multiplier = Multiplier::Fma;

  std::string name() const {
    return std::to_string(rows) + "x" + std::to_string(columns);
  }
  int64_t threads() const {
    return rows / warpRows * (columns / warpColumns) * warpSize;
  }
};

ArrayRef<GpuTile> gpuTiles();
GpuTile chooseTile(Contraction &layer, const Chip &chip,
                   const GpuOptions &options);

/// A block's slices of the data or of the weights, in shared memory. Each keeps
/// the direction in which its source is contiguous.
struct SharedOperand {
  /// `window` is indexed by (row or column, group, depth...).
  SharedOperand(linalg::GenericOp window, int64_t extent, const GpuTile &tile,
                const Program &program);

  /// The most elements that one plane of one slice takes.
  static int64_t bound(int64_t extent, int64_t depth, int64_t elementBytes);

  int64_t planes() const { return int64_t(tensors.size()); }
  int64_t stageSize() const { return planes() * planeSize; }
  Index address(const Index &stage, int64_t plane, const Index &outer,
                const Index &k) const {
    return stage * stageSize() + plane * planeSize + base +
           (alongDepth ? outer * pitch + k : k * pitch + outer);
  }

  /// Starts to copy slice number `slice`, of the rows or columns of tile number
  /// `tileNumber`. What lies outside the tensor is zero.
  void copy(Evaluator &evaluator, const Index &group, const Index &tileNumber,
            const Index &slice, const Index &stage) const;

  ValueRange tensors;
  const GpuTile &tile;
  /// The block's rows or columns.
  int64_t extent;
  bool alongDepth;
  int64_t pitch, planeSize, base = 0;
};

/// One warp's share of a block's products. Its sums are pairs of columns, for
/// each of a thread's rows, each fragment of columns and each accumulator.
class Warp {
public:
  Warp(Evaluator &evaluator, Contraction &layer, const GpuTile &tile,
       const SharedOperand &data, const SharedOperand &weights);

  Values zeros();
  /// Adds the products of the slice in `stage`.
  Values multiply(const Index &stage, ValueRange sums);
  /// Hands over each pair of finished results, with its place in the block.
  void forEachPair(ValueRange sums,
                   function_ref<void(const Index &row, const Index &column,
                                     ValueRange planes)>
                       body);

private:
  Values addScalars(const Index &stage, const Index &k, ValueRange sums);
  Values addFragments(const Index &stage, const Index &k, ValueRange sums);
  /// For each plane, the thread's part of `count` rows or columns from `outer`.
  Values loadFragment(const SharedOperand &operand, const Index &stage,
                      const Index &outer, int64_t count, const Index &k);
  /// The operands of the products, from the components of the data.
  Values addPlanes(ValueRange components);
  size_t position(int64_t row, int64_t fragment, int64_t accumulator) const {
    return (row * fragments + fragment) * accumulators + accumulator;
  }

  Evaluator &evaluator;
  KernelBuilder &builder;
  Contraction &layer;
  const GpuTile &tile;
  const SharedOperand &data, &weights;
  /// A thread has every eighth row.
  int64_t rows, fragments, accumulators;
  /// The warp's corner in the block. The thread's lane is 4 * quad + member.
  Index firstRow, firstColumn, lane, quad, member;
};

/// Adds the launches for a group that has a layer.
void emitGpuLayer(Group &group, const GpuTile &tile, const Machine &machine,
                  Program &program);

} // namespace hc

#endif
