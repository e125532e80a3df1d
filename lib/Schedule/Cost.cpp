#include "lib/Schedule/Cost.h"
#include "lib/Schedule/Axis.h"

#include <bit>

namespace hc {
double P[40] = {/*0 decode*/ 0.0776,    /*1 load*/ 0.644,
                /*2 latency*/ 4.46,     /*3 l2*/ 30.2,
                /*4 sum*/ 1.03,         /*5 pass*/ 1.21,
                /*6 rowaddr*/ 3.77,
                /*7 chunkadd*/ 0.807,   /*8 l3*/ 18.2,
                /*9 mem*/ 5.48,         /*10 entry*/ 0.321,
                /*11 move*/ 0.0722,     /*12 line*/ 0.706,
                /*13 gather*/ 0.343,
                /*14 piece*/ 2.44,      /*15 scatter*/ 2.98,
                /*16 row*/ 7.05,        /*17 fit*/ 0.799,
                /*18 dwrite*/ 0.0329,   /*19 dread*/ 0.0247,
                /*20 res*/ 0.118,
                /*21 wevict*/ 0.715,    /*22 shared*/ 0.276,
                /*23 launch*/ 1.86e+03, /*24 narrow*/ 0.369,
                /*25 beyond*/ 5.99,     /*26 spill*/ 0.0201,
                /*27 dstore*/ 0.84,     /*28 run*/ 0.252,
                /*29 dl2*/ 0.0114,      /*30 panel*/ 4.82,
                /*31 partial*/ 0.753};
namespace {

/// Two things that overlap take a little longer than the slower one.
double overlap(double a, double b) {
  return std::sqrt(std::sqrt(a * a * a * a + b * b * b * b));
}

/// The share of `bytes` that a cache of `capacity` fails to keep.
double missed(double bytes, double capacity) {
  return std::clamp(1.25 - capacity / bytes, 0.0, 1.0);
}

/// Takes one vector of channels of one tile through the transforms.
double chainCycles(const ContractionShape &shape, bool isData,
                   int64_t registers) {
  auto planes = double(isData ? std::min<int64_t>(shape.dataPlanes, 2)
                              : shape.resultPlanes);
  double size = 1, cycles = 0;
  for (const TransformShape &t : shape.transforms)
    size *= double(isData ? t.inputs : t.points);
  for (const TransformShape &t : shape.transforms) {
    auto from = double(isData ? t.inputs : t.points),
         to = double(isData ? t.points : t.outputs);
    auto entries = double(isData ? t.dataEntries : t.outputEntries);
    double spilled = std::max(0.0, planes * from - double(registers) / 2);
    cycles += size / from *
              (planes * (entries * P[10] + (from + to) * P[11]) +
               spilled * P[26] + P[12]);
    size *= to / from;
  }
  return cycles +
         size * (isData ? planes * P[13] + double(shape.dataPlanes) * P[27]
                        : planes * P[15]);
}

} // namespace

CostModel::CostModel(const ContractionShape &shape, const Machine &machine,
                     bool warm)
    : shape(shape), machine(machine), warm(warm), depth(double(shape.depth())),
      points(double(shape.points())), slots(double(shape.slots())) {
  int64_t lanes = machine.vectorBytes / shape.elementBytes,
          channels = shape.depths.back();
  double rows = double(shape.groups) * double(shape.rows);
  // Short runs of vectors share their loops badly, and a vector that is no
  // power of two moves in pieces.
  auto vectors = [&](int64_t count) {
    return P[28] * 0.3 + (count < lanes
                              ? 1 + P[31] * (std::popcount(uint64_t(count)) - 1)
                              : double(ceilDiv(count, lanes)));
  };
  staging = shape.inPlace
                ? 0
                : rows * depth / double(channels) *
                      (P[14] + vectors(channels) *
                                   chainCycles(shape, true, machine.registers));
  finishing = rows * (P[16] + vectors(shape.columns) *
                                  chainCycles(shape, false, machine.registers));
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
  double cycles = std::max({products * rows * vectors / 2 + loads * P[0],
                            loads * P[1], chain * P[2]});

  double chunkBytes = depth / double(b.chunks) * double(shape.elementBytes);
  double reused = chunkBytes * (vectors * double(b.lanes * shape.weightPlanes) +
                                rows * double(shape.dataPlanes));
  double fromL2 = missed(reused, 0.5 * double(machine.l1Bytes)) * weightLoads *
                  double(b.lanes * shape.elementBytes);
  return overlap(cycles, fromL2 / P[3]);
}

double CostModel::productCycles(const Blocking &b) const {
  auto cells = double(b.tileRows * b.tileVectors), chunks = double(b.chunks);
  double perChunk = cells * double(shape.accumulators) * P[4] +
                    double(b.joint ? 1 : shape.products) * P[5] +
                    (shape.inPlace ? double(b.tileRows) * P[6] : 0);
  double tile = depth * stepCycles(b) + chunks * perChunk +
                (chunks - 1) * cells * double(shape.resultPlanes) * P[7];
  return double(shape.groups) * points * double(b.rowTiles) * double(b.panels) *
         tile;
}

/// `compute`, with the waits for the weights, which a thread goes through once
/// for each block of rows.
double CostModel::streamWeights(const Blocking &b, double share,
                                double compute) const {
  auto weights = double(b.weightBytes), groups = double(shape.groups);
  double passes = b.byColumns
                      ? share * double(ceilDiv(b.rowTiles, b.blockTiles))
                      : std::ceil(share * groups * double(b.rowTiles) /
                                      double(b.blockTiles) -
                                  1e-9) /
                            groups;
  double firstPasses = std::min(passes, 1.0);
  // Threads that read different weights share the memory's bandwidth.
  double fromMemory = P[9] * std::min(1.0, 4 * firstPasses);
  double cached =
      missed(weights / groups, 0.25 * double(machine.l2Bytes)) / P[8] +
      missed(weights * std::min(1.0, firstPasses * double(machine.threads)),
             0.6 * double(machine.l3Bytes) * 1.25) *
          (1 / fromMemory - 1 / P[8]);
  double repeated = (points - slots) / slots / P[8];
  double first = warm
                     ? std::max(cached, missed(weights * firstPasses,
                                               0.25 * double(machine.l2Bytes)) /
                                            P[8])
                     : 1 / fromMemory;
  return firstPasses * overlap(compute / passes, weights * (first + repeated)) +
         (passes - firstPasses) *
             overlap(compute / passes, weights * (cached + repeated)) +
         passes * groups * points * double(b.chunks * b.panels) * P[30];
}

double CostModel::layerCycles(const Blocking &b, double productCycles) const {
  int64_t units =
      shape.groups *
      (b.byColumns ? ceilDiv(b.rowTiles, b.blockTiles) * b.panels : b.rowTiles);
  int64_t ownUnits = ceilDiv(units, machine.threads);
  double share = double(ownUnits) / double(units);
  double cycles = streamWeights(b, share, share * productCycles);

  // Whatever part of a block does not fit L2 travels to L3 and back.
  double rowShare =
      double(std::min(b.blockTiles, b.byColumns ? b.rowTiles : ownUnits)) /
      double(b.rowTiles * shape.groups);
  auto columnBlocks = double(ceilDiv(b.panels, b.blockPanels)),
       chunks = double(b.chunks), l2 = double(machine.l2Bytes);
  double block =
      rowShare * (dataBytes / chunks + resultBytes / columnBlocks) +
      P[21] * std::min(l2, double(b.weightBytes) / double(shape.groups));
  double toL3 = missed(block, P[17] * l2) *
                (1 + P[25] * missed(block * double(machine.threads),
                                    0.3 * double(machine.l3Bytes)));
  bool stagesBlock = !b.byColumns && !shape.inPlace;
  cycles += share * (dataBytes * (stagesBlock * toL3 * P[18] +
                                  (stagesBlock ? toL3 : std::max(toL3, 0.5)) *
                                      columnBlocks * P[19]) +
                     resultBytes * toL3 * P[20] * (1 + (chunks - 1) / 2));
  // So does whatever part of one point's data does not fit L1, to L2.
  cycles += share * dataBytes * double(b.panels) * P[29] *
            missed(rowShare * dataBytes / chunks / points,
                   0.5 * double(machine.l1Bytes));

  cycles +=
      share * finishing * (1 + P[24] * (columnBlocks - 1) / double(b.vectors));
  if (!b.byColumns || shape.inPlace)
    return cycles + share * staging;
  auto stagers =
      double(std::min(machine.threads, shape.rows * shape.groups *
                                           ceilDiv(shape.depths.back(), 64)));
  double sharing =
      dataBytes * P[22] *
      (1 + P[25] * missed(dataBytes, 0.3 * double(machine.l3Bytes)));
  return cycles + P[23] + (staging + sharing) / stagers;
}

} // namespace hc
