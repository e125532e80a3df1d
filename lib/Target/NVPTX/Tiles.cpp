// Chooses the parameters of a layer's kernel. The estimate counts work and
// waves; it has not been fitted to any GPU.

#include "lib/Target/NVPTX/Kernels.h"

namespace hc {
namespace {

/// What every supported chip gives a block, so that one model runs on all.
constexpr int64_t sharedBytes = 99 << 10;
/// The registers of a thread that may hold sums.
constexpr int64_t sumRegisters = 96;
/// A longer sum in one thread would lose accuracy.
constexpr int64_t maxSumTerms = 1 << 14;
constexpr int64_t maxPartialBytes = 256 << 20;

// Times, in those of one product of the algebra.
constexpr double copyCost = 24, resultCost = 32, launchCost = 4e5;
/// With fewer warps, a multiprocessor waits for its latencies.
constexpr double busyWarps = 8;

int64_t sliceBytes(Contraction &layer, const GpuTile &tile, int64_t element) {
  return element *
         (layer.dataWindow.getNumResults() *
              SharedOperand::bound(tile.rows, tile.depth, element) +
          layer.weightWindow.getNumResults() *
              SharedOperand::bound(tile.columns, tile.depth, element));
}

/// Shrinks the tile until its sums fit the registers, and fills the shared
/// memory with slices.
void fit(GpuTile &tile, Contraction &layer, const ContractionShape &shape) {
  int64_t element = shape.elementBytes;
  while (tile.warpRows * tile.warpColumns / warpSize * shape.accumulators *
             element / 4 >
         sumRegisters) {
    bool byRows = tile.warpRows >= tile.warpColumns && tile.warpRows > mmaRows;
    (byRows ? tile.rows : tile.columns) /= 2;
    (byRows ? tile.warpRows : tile.warpColumns) /= 2;
  }
  while (tile.rows * (tile.columns + mmaColumns) * shape.resultPlanes *
             element >
         sharedBytes)
    tile.rows /= 2;
  tile.depth = 64 / element;
  // Deeper slices need fewer barriers, where two blocks still fit.
  if (shape.depth() > tile.depth &&
      12 * sliceBytes(layer, tile, element) <= sharedBytes)
    tile.depth *= 2;
  tile.stages = std::clamp<int64_t>(
      std::min(sharedBytes / sliceBytes(layer, tile, element),
               ceilDiv(shape.depth(), tile.depth) + 1),
      2, 3);
}

double estimate(const GpuTile &tile, const ContractionShape &shape,
                const Chip &chip) {
  int64_t blocks = shape.groups * ceilDiv(shape.rows, tile.rows) *
                   ceilDiv(shape.columns, tile.columns) * tile.split;
  auto waves = double(ceilDiv(blocks, chip.multiprocessors));
  auto depth = double(roundUp(ceilDiv(shape.depth(), tile.split), tile.depth));
  auto cells = double(tile.rows * tile.columns);
  double block = depth * (cells + copyCost * double(tile.rows + tile.columns)) +
                 resultCost * cells * (tile.split > 1 ? 3 : 1);
  return block *
             std::max(waves, busyWarps * warpSize / double(tile.threads())) +
         (tile.split > 1 ? launchCost : 0);
}

} // namespace

ArrayRef<GpuTile> gpuTiles() {
  static constexpr GpuTile tiles[] = {{128, 64, 32, 32},
                                      {64, 64, 32, 32},
                                      {64, 32, 32, 16},
                                      {32, 32, 16, 16},
                                      {128, 16, 32, 16}};
  return tiles;
}

GpuTile chooseTile(Contraction &layer, const Chip &chip,
                   const GpuOptions &options) {
  ContractionShape shape = layer.shape(false);
  bool tensors = shape.elementBytes == 4 &&
                 (options.products == GpuProducts::Best
                      ? options.tf32 || chip.hasFastTensors
                      : options.products == GpuProducts::Tensor);
  int64_t resultBytes = shape.groups * shape.rows * shape.columns *
                        shape.resultPlanes * shape.elementBytes;
  GpuTile best{};
  double least = INFINITY;
  for (GpuTile tile : gpuTiles()) {
    if (!options.tile.empty() && tile.name() != options.tile)
      continue;
    tile.multiplier = !tensors       ? Multiplier::Fma
                      : options.tf32 ? Multiplier::Tf32
                                     : Multiplier::SplitTf32;
    fit(tile, layer, shape);
    int64_t slices = ceilDiv(shape.depth(), tile.depth);
    int64_t most = std::clamp<int64_t>(
        std::min(slices / 2, maxPartialBytes / resultBytes), 1, 1024);
    for (int64_t parts = std::min(ceilDiv(shape.depth(), maxSumTerms), most);
         parts <= most; parts += ceilDiv(parts, 4)) {
      tile.split = ceilDiv(slices, ceilDiv(slices, parts));
      if (double time = estimate(tile, shape, chip); time < least)
        std::tie(best, least) = std::pair(tile, time);
    }
  }
  return best;
}

} // namespace hc
