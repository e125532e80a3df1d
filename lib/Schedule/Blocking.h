// How a layer's products are cut into register tiles, blocks and threads'
// shares.

#ifndef HC_SCHEDULE_BLOCKING_H
#define HC_SCHEDULE_BLOCKING_H

#include "lib/Algebra/Scheme.h"
#include "lib/Schedule/Machine.h"

namespace hc {

/// The sizes of one transformed axis.
struct TransformShape {
  int64_t inputs, taps, points, outputs;
  /// Points from `slots - 1` on have the same weights, which are stored once.
  int64_t slots;
  /// Non-zero entries of the matrices, per component.
  int64_t dataEntries, weightEntries, outputEntries;

  static TransformShape of(const Scheme &scheme);
};

/// For each group and point, a (rows x depth) by (depth x columns) product.
struct ContractionShape {
  int64_t groups, rows, columns;
  /// The axes of the depth.
  std::vector<int64_t> depths;
  std::vector<TransformShape> transforms;
  int64_t products, accumulators;
  int64_t dataPlanes, weightPlanes, resultPlanes;
  int64_t elementBytes;
  /// The products read their data where it lies, with no staging.
  bool inPlace;
  /// The data's channels are the rows, and so staging takes vectors of those.
  bool alongRows = false;
  /// The weights change from call to call, and so are packed in each.
  bool live = false;

  int64_t depth() const;
  int64_t points() const;
  int64_t slots() const;
  double multiplications() const;
};

struct Blocking {
  /// The register tile is `tileRows` by `tileVectors` vectors of `lanes`. A
  /// panel is the columns of one tile.
  int64_t lanes, tileRows, tileVectors;
  /// One loop computes all the products, not one loop each.
  bool joint;
  /// The depth is cut into this many chunks, which keep a panel in the cache.
  int64_t chunks;
  /// The tiles and panels of a block, whose results wait in scratch memory.
  int64_t blockTiles, blockPanels;
  /// Threads divide the columns, and so the weights, and share data that an
  /// earlier launch staged. Otherwise they divide the rows.
  bool byColumns;
  /// Each block packs the weights that it needs, which then stay in the cache.
  bool ownWeights;
  /// The products fetch the next panel of weights while they work on one.
  bool prefetch;
  /// A block of rows goes through all groups, whose channels are neighbours in
  /// memory. Otherwise a group goes through all rows, and keeps its weights.
  bool groupsInside;

  int64_t rowTiles, vectors, panels;
  int64_t weightBytes;
  double cycles;
};

/// `warm` says whether the weights are in the last-level cache.
Blocking chooseBlocking(const ContractionShape &shape, const Machine &machine,
                        bool warm);

} // namespace hc

#endif
