// All times are in cycles of one core that starts two vector multiply-adds and
// two loads, or one store, in each.

#include "lib/Schedule/Blocking.h"
#include "lib/Schedule/Axis.h"

#include <bit>
#include <cstdio>
#include <functional>
#include <numeric>

namespace hc {
namespace {

constexpr double multiplyLatency = 4;
/// Bytes a cycle that one core draws from each level.
constexpr double l2Rate = 28, l3Rate = 14, memoryRate = 5.5;
/// More cores than this draw no more from memory in all.
constexpr double memoryCores = 4;
constexpr double launchCycles = 1500;
constexpr int64_t maxChunkDepth = 512;

/// Two things that overlap take a little longer than the slower one.
double overlap(double a, double b) {
  return std::sqrt(std::sqrt(a * a * a * a + b * b * b * b));
}

int64_t countEntries(const Matrix &matrix) {
  int64_t count = 0;
  for (int i = 0; i < matrix.rows(); ++i)
    for (int j = 0; j < matrix.columns(); ++j)
      count += (matrix(i, j).real() != 0) + (matrix(i, j).imag() != 0);
  return count;
}

/// Chunks take whole leading axes of the depth and then a divisor of the next,
/// so that each is the same nest of loops.
int64_t chooseChunks(const ContractionShape &shape) {
  int64_t chunks = 1;
  for (int64_t size : shape.depths) {
    int64_t depth = shape.depth() / chunks;
    if (depth <= maxChunkDepth)
      break;
    int64_t parts = std::min(size, ceilDiv(depth, maxChunkDepth));
    while (size % parts)
      ++parts;
    if (depth / parts < 32)
      break;
    chunks *= parts;
  }
  return chunks;
}

/// One step of the depth, for one register tile.
double stepCycles(const ContractionShape &shape, const Blocking &b) {
  auto rows = double(b.tileRows), vectors = double(b.tileVectors);
  auto products = double(shape.products);
  auto issue = [](double multiplies, double loads, double latency) {
    // Loads and multiplies also compete to be decoded.
    return std::max({multiplies / 2 + loads / 32, loads / 1.8, latency * 1.1});
  };
  if (b.joint)
    return issue(
        products * rows * vectors,
        rows * double(shape.dataPlanes) + vectors * double(shape.weightPlanes),
        multiplyLatency * double(ceilDiv(shape.products, shape.accumulators)));
  // One of Karatsuba's products loads both weight planes.
  double extra = shape.dataPlanes == 3 ? vectors / 3 : 0;
  return products *
         issue(rows * vectors, rows + vectors + extra, multiplyLatency);
}

double tileCycles(const ContractionShape &shape, const Blocking &b) {
  double perChunk = double(b.tileRows * b.tileVectors * shape.accumulators) +
                    8 * double(b.joint ? 1 : shape.products) +
                    (shape.inPlace ? 3 * double(b.tileRows) : 0);
  return double(shape.depth()) * stepCycles(shape, b) +
         double(b.chunks) * perChunk;
}

double productCycles(const ContractionShape &shape, const Blocking &b) {
  return double(shape.groups) * double(shape.points()) * double(b.rowTiles) *
         double(b.panels) * tileCycles(shape, b);
}

/// The few fastest register tiles.
std::vector<Blocking> chooseTiles(const ContractionShape &shape,
                                  const Machine &machine) {
  Blocking b{};
  b.lanes = std::min<int64_t>(machine.vectorBytes / shape.elementBytes,
                              int64_t(std::bit_ceil(uint64_t(shape.columns))));
  b.vectors = ceilDiv(shape.columns, b.lanes);
  b.chunks = chooseChunks(shape);
  std::vector<Blocking> tiles;
  // Each row that is read in place needs an address register.
  int64_t maxRows = std::min<int64_t>(shape.rows, shape.inPlace ? 8 : 14);
  for (bool joint : {false, true})
    for (b.tileVectors = 1; b.tileVectors <= std::min<int64_t>(b.vectors, 8);
         ++b.tileVectors)
      for (b.tileRows = 1; b.tileRows <= maxRows; ++b.tileRows) {
        b.joint = joint;
        int64_t sums =
            b.tileRows * b.tileVectors * (joint ? shape.accumulators : 1);
        int64_t weights =
            (b.tileRows == 1 ? 1 : b.tileVectors) *
            (joint ? std::max(shape.weightPlanes, shape.dataPlanes) : 1);
        int64_t data = joint && b.tileRows == 1 ? shape.dataPlanes : 1;
        if (sums + weights + data > machine.registers ||
            (joint && shape.products == 1))
          continue;
        b.rowTiles = ceilDiv(shape.rows, b.tileRows);
        b.panels = ceilDiv(b.vectors, b.tileVectors);
        b.weightBytes = shape.groups * shape.slots() * shape.depth() *
                        shape.weightPlanes * b.panels * b.tileVectors *
                        b.lanes * shape.elementBytes;
        b.cycles = productCycles(shape, b);
        tiles.push_back(b);
      }
  std::ranges::stable_sort(tiles, {}, &Blocking::cycles);
  tiles.resize(std::min<size_t>(tiles.size(), 4));
  return tiles;
}

/// Transforming one vector of channels of one tile, axis by axis.
double chainCycles(const ContractionShape &shape, bool isData) {
  double size = 1, cycles = 0;
  auto planes = double(isData ? std::min<int64_t>(shape.dataPlanes, 2)
                              : shape.resultPlanes);
  for (const TransformShape &t : shape.transforms)
    size *= double(isData ? t.inputs : t.points);
  for (const TransformShape &t : shape.transforms) {
    auto from = double(isData ? t.inputs : t.points);
    auto to = double(isData ? t.points : t.outputs);
    auto entries = double(isData ? t.dataEntries : t.outputEntries);
    // Sharing subexpressions roughly halves the operations.
    cycles += size / from * (planes * (entries / 6 + (from + to) / 3) + 3);
    size *= to / from;
  }
  return cycles +
         size * double(isData ? shape.dataPlanes : shape.resultPlanes) * 2;
}

/// What does not depend on the blocking.
struct FixedCosts {
  double staging, finishing, dataBytes, resultBytes;

  FixedCosts(const ContractionShape &shape, const Machine &machine) {
    int64_t lanes = machine.vectorBytes / shape.elementBytes;
    int64_t channels = shape.depths.back(), pieces = shape.depth() / channels;
    double rows = double(shape.groups) * double(shape.rows);
    // A vector that is no power of two moves in pieces.
    auto vectors = [&](int64_t count) {
      return count < lanes ? 0.4 + 0.6 * std::popcount(uint64_t(count))
                           : double(ceilDiv(count, lanes));
    };
    staging = shape.inPlace
                  ? 0
                  : rows * double(pieces) *
                        (10 + vectors(channels) * chainCycles(shape, true));
    finishing = rows * (6 + vectors(shape.columns) * chainCycles(shape, false));
    double scalars = rows * double(shape.points() * shape.elementBytes);
    dataBytes = scalars * double(shape.dataPlanes) *
                double(shape.inPlace ? channels : shape.depth());
    resultBytes = scalars * double(shape.resultPlanes * shape.columns);
  }
};

double layerCycles(const ContractionShape &shape, const Blocking &b,
                   const FixedCosts &fixed, const Machine &machine, bool warm) {
  int64_t rowBlocks = ceilDiv(b.rowTiles, b.blockTiles);
  int64_t units =
      shape.groups * (b.byColumns ? rowBlocks * b.panels : b.rowTiles);
  int64_t ownUnits = ceilDiv(units, machine.threads);
  double share = double(ownUnits) / double(units);
  double compute = share * productCycles(shape, b);

  // A thread goes through its weights once for each block of rows.
  double passes = b.byColumns ? share * double(rowBlocks)
                              : double(ceilDiv(ownUnits, b.blockTiles)) /
                                    double(shape.groups);
  auto weights = double(b.weightBytes);
  double firstPasses = std::min(
      passes, b.byColumns || shape.groups >= machine.threads ? share : 1);
  double fromMemory =
      memoryRate * std::min(1.0, memoryCores * (b.byColumns ? share : 1));
  if (b.byColumns)
    firstPasses = std::min(passes, 1.0 / (rowBlocks > 1 ? 1 : 1 / share));
  auto l2 = double(machine.l2Bytes);
  double cached = weights / double(shape.groups) < l2 / 2 ? l2Rate
                  : machine.keeps(weights)                ? l3Rate
                                                          : fromMemory;
  double again = weights * double(shape.points() - shape.slots()) /
                 double(shape.slots()) / l3Rate;
  double cycles =
      firstPasses * overlap(compute / passes,
                            weights / (warm ? cached : fromMemory) + again) +
      (passes - firstPasses) *
          overlap(compute / passes, weights / cached + again);

  // Whatever part of a block does not fit L2 travels to L3 and back.
  double rowShare =
      double(std::min(b.blockTiles, b.byColumns ? b.rowTiles : ownUnits)) /
      double(b.rowTiles * shape.groups);
  double columnBlocks = double(ceilDiv(b.panels, b.blockPanels));
  double block =
      rowShare * (fixed.dataBytes + fixed.resultBytes / columnBlocks);
  double missed = std::clamp(1.25 - 0.5 * l2 / block, 0.0, 1.0);
  double dataTrips =
      columnBlocks * (b.byColumns ? std::max(missed, 0.3) : missed);
  double rate =
      machine.keeps(block * double(machine.threads)) ? 2 * l3Rate : memoryRate;
  cycles += share *
            (fixed.dataBytes * (dataTrips + missed) +
             2 * missed * fixed.resultBytes) /
            rate;

  // Narrow blocks repeat the address arithmetic and stream badly.
  cycles += share * fixed.finishing *
            (1 + 1.0 / double(b.blockPanels * b.tileVectors));
  if (!b.byColumns || shape.inPlace)
    return cycles + share * fixed.staging;
  double stagers =
      double(std::min(machine.threads, shape.rows * shape.groups *
                                           ceilDiv(shape.depths.back(), 32)));
  double sharedRate = machine.keeps(fixed.dataBytes) ? l3Rate : memoryRate / 2;
  return cycles + launchCycles +
         (fixed.staging + fixed.dataBytes / sharedRate) / stagers;
}

/// Sizes up to `most` that divide `count` about evenly, in growing steps.
std::vector<int64_t> blockSizes(int64_t count, int64_t most) {
  std::vector<int64_t> sizes;
  for (int64_t size = 1;; size += (size + 1) / 2) {
    int64_t even = ceilDiv(count, ceilDiv(count, std::min(size, most)));
    if (sizes.empty() || even != sizes.back())
      sizes.push_back(even);
    if (size >= std::min(count, most))
      return sizes;
  }
}

template <typename T, typename F>
int64_t productOf(const std::vector<T> &list, F f) {
  return std::transform_reduce(list.begin(), list.end(), int64_t(1),
                               std::multiplies(), f);
}

} // namespace

TransformShape TransformShape::of(const Scheme &scheme) {
  const Matrix &weight = scheme.weight;
  int slots = weight.rows();
  auto repeats = [&](int row) {
    for (int j = 0; j < weight.columns(); ++j)
      if (weight(row, j) != weight(row - 1, j))
        return false;
    return true;
  };
  while (slots > 1 && repeats(slots - 1))
    --slots;
  return {scheme.data.columns(),     weight.rows(),
          scheme.output.rows(),      slots,
          countEntries(scheme.data), countEntries(scheme.output)};
}

int64_t ContractionShape::depth() const {
  return productOf(depths, std::identity());
}

int64_t ContractionShape::points() const {
  return productOf(transforms, std::mem_fn(&TransformShape::points));
}

int64_t ContractionShape::slots() const {
  return productOf(transforms, std::mem_fn(&TransformShape::slots));
}

double ContractionShape::multiplications() const {
  return double(groups) * double(rows) * double(columns) * double(depth()) *
         double(points() * products);
}

Blocking chooseBlocking(const ContractionShape &shape, const Machine &machine,
                        bool warm) {
  FixedCosts fixed(shape, machine);
  Blocking best{.cycles = INFINITY};
  for (Blocking b : chooseTiles(shape, machine))
    for (bool byColumns : {false, true}) {
      b.byColumns = byColumns;
      for (int64_t tiles : blockSizes(b.rowTiles, 32))
        for (int64_t panels : blockSizes(b.panels, 32)) {
          b.blockTiles = tiles;
          b.blockPanels = panels;
          b.cycles = layerCycles(shape, b, fixed, machine, warm);
          if (b.cycles < best.cycles)
            best = b;
        }
    }
  return best;
}

} // namespace hc
