// Times are in cycles of a core that starts two vector multiply-adds in each.
// The constants are fitted to measured layers; see docs/architecture.md.

#include "lib/Schedule/Cost.h"
#include "lib/Schedule/Axis.h"

#include <bit>

namespace hc {
namespace {

// The products.
constexpr double loadCycles = 0.65, loadDecodeCycles = 0.09;
constexpr double multiplyLatency = 4.6;
constexpr double accumulatorCycles = 1.1, chunkAddCycles = 0.5;
constexpr double passCycles = 1, panelCycles = 7, rowAddressCycles = 4.7;

// The transforms: for each entry of a matrix, vector stored, and row.
constexpr double entryCycles = 0.4, lineCycles = 0.5;
constexpr double stageCycles = 0.65, finishCycles = 2.3, rowCycles = 4;

// Bytes a cycle that one core streams from each level.
constexpr double l2Rate = 26, l3Rate = 20, memoryRate = 5.4;
/// Prefetching hides all but this much of the time that weights take to arrive.
constexpr double unhiddenShare = 0.2;
/// More cores than this draw no more from memory in all.
constexpr double memoryCores = 4;

// Cycles for each byte of a block that falls out of L2.
constexpr double dataWriteCycles = 0.05, dataReadCycles = 0.02;
constexpr double resultCycles = 0.09;
/// For each byte that is staged for other cores.
constexpr double sharingCycles = 0.32;
/// For each byte of weights that an earlier launch of the same call packs.
constexpr double packingCycles = 0.1;
/// What falls out of L3 too costs so many times more.
constexpr double memoryPenalty = 5.8;
constexpr double launchCycles = 8000;

/// Two things that overlap take a little longer than the slower one.
double overlap(double a, double b) {
  return std::sqrt(std::sqrt(a * a * a * a + b * b * b * b));
}

/// The share of `bytes` that a cache of `capacity` fails to keep.
double missed(double bytes, double capacity) {
  return std::clamp(1.25 - capacity / bytes, 0.0, 1.0);
}

double beyondL3(double bytes, const Machine &machine) {
  return 1 + memoryPenalty * missed(bytes, 0.3 * double(machine.l3Bytes));
}

/// Takes one vector through the transforms, whose matrices have `from` columns,
/// `to` rows and so many `entries`. Each vector that results costs `store`.
double chainCycles(const ContractionShape &shape, int64_t planes, double store,
                   int64_t TransformShape::*from, int64_t TransformShape::*to,
                   int64_t TransformShape::*entries) {
  double size = 1, cycles = 0;
  for (const TransformShape &t : shape.transforms)
    size *= double(t.*from);
  for (const TransformShape &t : shape.transforms) {
    size /= double(t.*from);
    cycles += size * (double(planes * t.*entries) * entryCycles + lineCycles);
    size *= double(t.*to);
  }
  return cycles + size * store;
}

} // namespace

CostModel::CostModel(const ContractionShape &shape, const Machine &machine,
                     bool warm)
    : shape(shape), machine(machine), warm(warm || shape.live),
      depth(double(shape.depth())), points(double(shape.points())),
      slots(double(shape.slots())) {
  int64_t lanes = machine.vectorBytes / shape.elementBytes,
          channels = shape.depths.back();
  double rows = double(shape.groups) * double(shape.rows);
  // A vector that is no power of two moves in pieces.
  auto vectors = [&](int64_t count) {
    return count < lanes ? 0.5 + 0.6 * std::popcount(uint64_t(count))
                         : double(ceilDiv(count, lanes));
  };
  using T = TransformShape;
  double stage = chainCycles(shape, std::min<int64_t>(shape.dataPlanes, 2),
                             double(shape.dataPlanes) * stageCycles, &T::inputs,
                             &T::points, &T::dataEntries);
  int64_t along = shape.alongRows ? shape.rows : channels;
  staging = shape.inPlace ? 0
                          : rows * depth / double(along) *
                                (rowCycles + vectors(along) * stage);
  double finish = chainCycles(shape, shape.resultPlanes,
                              double(shape.resultPlanes) * finishCycles,
                              &T::points, &T::outputs, &T::outputEntries);
  finishing = rows * (rowCycles + vectors(shape.columns) * finish);
  double pack = chainCycles(shape, shape.weightPlanes,
                            double(shape.weightPlanes) * stageCycles, &T::taps,
                            &T::slots, &T::weightEntries);
  double declared = double(shape.weightPlanes * machine.vectorBytes);
  for (const T &t : shape.transforms)
    declared *= double(t.taps);
  packing = double(shape.groups) * depth * vectors(shape.columns) *
            (pack + declared / l3Rate);
  double bytes = rows * points * double(shape.elementBytes);
  dataBytes = bytes * double(shape.dataPlanes) *
              (shape.inPlace ? double(channels) : depth);
  resultBytes = bytes * double(shape.resultPlanes * shape.columns);
}

/// One step of the depth, for one register tile.
double CostModel::stepCycles(const Blocking &b) const {
  auto rows = double(b.tileRows), vectors = double(b.tileVectors),
       products = double(shape.products);
  // One of Karatsuba's products loads both weight planes.
  double weightLoads = vectors * (b.joint ? double(shape.weightPlanes)
                                          : products + (shape.dataPlanes == 3));
  double loads =
      weightLoads + rows * (b.joint ? double(shape.dataPlanes) : products);
  double chain =
      b.joint ? double(ceilDiv(shape.products, shape.accumulators)) : products;
  double cycles =
      std::max({products * rows * vectors / 2 + loads * loadDecodeCycles,
                loads * loadCycles, chain * multiplyLatency});
  cycles += shape.dataPlanes == 3 && b.joint ? vectors / 2 : 0;

  double chunkBytes = depth / double(b.chunks) * double(shape.elementBytes);
  double reused = chunkBytes * (vectors * double(b.lanes * shape.weightPlanes) +
                                rows * double(shape.dataPlanes));
  double fromL2 = missed(reused, 0.5 * double(machine.l1Bytes)) * weightLoads *
                  double(b.lanes * shape.elementBytes);
  return overlap(cycles, fromL2 / l2Rate);
}

double CostModel::productCycles(const Blocking &b) const {
  auto cells = double(b.tileRows * b.tileVectors), chunks = double(b.chunks);
  double perChunk = cells * double(shape.accumulators) * accumulatorCycles +
                    double(b.joint ? 1 : shape.products) * passCycles +
                    (shape.inPlace ? double(b.tileRows) * rowAddressCycles : 0);
  double tile =
      depth * stepCycles(b) + chunks * perChunk +
      (chunks - 1) * cells * double(shape.resultPlanes) * chunkAddCycles;
  return double(shape.groups) * points * double(b.rowTiles) * double(b.panels) *
         tile;
}

/// How often the thread that has most to do goes through the weights, which is
/// once for each block of rows.
double CostModel::countPasses(const Blocking &b, double share) const {
  int64_t ownTiles = ceilDiv(shape.groups * b.rowTiles, machine.threads);
  if (b.byColumns)
    return share * double(ceilDiv(b.rowTiles, b.blockTiles));
  return double(ceilDiv(ownTiles, b.blockTiles)) / double(shape.groups);
}

/// `compute`, with the waits for the weights.
double CostModel::streamWeights(const Blocking &b, double passes,
                                double compute) const {
  auto weights = double(b.weightBytes), groups = double(shape.groups);
  double firstPasses = std::min(passes, 1.0);

  // These are cycles for each byte.
  double fromMemory =
      1 / (memoryRate * std::min(1.0, memoryCores * firstPasses));
  auto fromL3 = [&](double bytes) {
    return missed(bytes, 0.25 * double(machine.l2Bytes)) / l3Rate;
  };
  double later = fromL3(weights / groups) +
                 missed(weights, 0.75 * double(machine.l3Bytes)) *
                     (fromMemory - 1 / l3Rate);
  double first =
      warm ? std::max(later, fromL3(weights * firstPasses)) : fromMemory;
  double repeated = (points - slots) / slots / l3Rate;

  auto pass = [&](double cyclesPerByte) {
    double waiting = weights * (cyclesPerByte + repeated);
    return overlap(compute / passes, waiting) + unhiddenShare * waiting;
  };
  return firstPasses * pass(first) + (passes - firstPasses) * pass(later);
}

double CostModel::layerCycles(const Blocking &b, double productCycles) const {
  int64_t units =
      shape.groups *
      (b.byColumns ? ceilDiv(b.rowTiles, b.blockTiles) * b.panels : b.rowTiles);
  int64_t ownUnits = ceilDiv(units, machine.threads);
  double share = double(ownUnits) / double(units);
  double passes = countPasses(b, share), weights = double(b.weightBytes);
  double cycles = passes * double(shape.groups) * points *
                  double(b.chunks * b.panels) * panelCycles;
  if (b.ownWeights)
    cycles += share * productCycles + passes * packing;
  else
    cycles += streamWeights(b, passes, share * productCycles);
  if (shape.live && !b.ownWeights)
    cycles += launchCycles +
              (packing + weights * packingCycles * beyondL3(weights, machine)) /
                  double(machine.threads);

  // Whatever part of a block does not fit L2, beside the weights that stream
  // through it, travels to L3 and back.
  double rowShare =
      double(std::min(b.blockTiles, b.byColumns ? b.rowTiles : ownUnits)) /
      double(b.rowTiles * shape.groups);
  auto columnBlocks = double(ceilDiv(b.panels, b.blockPanels)),
       chunks = double(b.chunks), l2 = double(machine.l2Bytes);
  double groupWeights = weights / double(shape.groups);
  double block = rowShare * (dataBytes / chunks + resultBytes / columnBlocks) +
                 (b.ownWeights ? groupWeights / chunks / columnBlocks
                               : 0.8 * std::min(l2, groupWeights));
  double toL3 =
      missed(block, 0.8 * l2) *
      beyondL3(block * std::min(double(machine.threads), memoryCores), machine);
  bool stagesBlock = !b.byColumns && !shape.inPlace;
  double dataCycles =
      stagesBlock ? toL3 * (dataWriteCycles + columnBlocks * dataReadCycles)
                  : std::max(toL3, 0.5) * columnBlocks * dataReadCycles;
  cycles += share * (dataBytes * dataCycles +
                     resultBytes * toL3 * resultCycles * (chunks + 1) / 2);

  if (b.ownWeights)
    cycles += passes * weights * toL3 * (dataWriteCycles + dataReadCycles);

  // Each block of columns repeats the rows' address arithmetic.
  cycles +=
      share * finishing * (1 + 0.5 * (columnBlocks - 1) / double(b.vectors));
  // A block of rows may share a vector with each of its neighbours.
  int64_t rows = b.blockTiles * b.tileRows,
          lanes = machine.vectorBytes / shape.elementBytes;
  bool overlaps = shape.alongRows && rows < shape.rows && rows % lanes;
  if (!b.byColumns || shape.inPlace)
    return cycles + share * staging *
                        (1 + (overlaps ? double(lanes) / double(rows) : 0));
  int64_t stagers =
      std::min(machine.threads,
               shape.rows * shape.groups * ceilDiv(shape.depths.back(), 64));
  double sharing = dataBytes * sharingCycles * beyondL3(dataBytes, machine);
  return cycles + launchCycles + (staging + sharing) / double(stagers);
}

} // namespace hc
