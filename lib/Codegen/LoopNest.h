// The loops and vectors of a kernel that evaluates its root at every index:
//
//   for unit in begin..end:        the outer axes in memory order, flattened
//     for the inner axes:          the last of them in vectors
//       store(evaluate(index))
//
// On a GPU all axes are outer ones, so neighbouring threads have neighbouring
// vectors.
//
// If the operands are contiguous along another axis than the results, the body
// evaluates squares of vectors along that axis and transposes them. If the root
// has a reduction, the body reduces several neighbours at once, which share
// loads or cache lines. Where the terms are contiguous, they fill the vectors
// instead. A pass of a Fourier transform takes an element of each piece at
// once, and a scatter or a running sum takes whole lines.

#ifndef HC_CODEGEN_LOOPNEST_H
#define HC_CODEGEN_LOOPNEST_H

#include "lib/Codegen/Fusion.h"

namespace hc {

class LoopNest {
public:
  LoopNest(const Group &group, const Machine &machine, const Program &program);

  /// A joined axis has the size of both, and its slower neighbour has size 1.
  /// So have the group's row axes.
  Ints shape;
  /// How many elements of each axis one iteration covers.
  Ints steps;
  /// The axis of each loop, outermost first, and its iterations.
  SmallVector<size_t> order;
  Ints counts;
  /// The first `outer` loops make the units.
  size_t outer = 0;
  int64_t units = 1;
  /// Vectors are evaluated along one axis, and stored along the other.
  size_t laneAxis = 0, storeAxis = 0;
  int64_t lanes = 1, reductionLanes = 0;
  /// The components of an interleaved result, and the pieces of a pass.
  int64_t parts = 1, pieces = 1;
  /// Of the axis of a scatter, the places that one iteration adds to.
  int64_t places = 0;
  /// The axes whose steps are reduced together.
  SmallVector<size_t, 2> neighbourAxes;
  /// The results would have left the cache before anything reads them, so they
  /// go past it.
  bool streams = false;

private:
  void orderAxes();
  void chooseLines();
  void chooseScan();

  void chooseVectors();
  void chooseNeighbours();
  void chooseLoops();
  void blockTransposition();
  bool shouldStream() const;
  int64_t width() const;
  int64_t pixelOutputs() const;
  int64_t termsOfIteration() const;

  const Group &group;
  const Machine &machine;
  const Program &program;
  Operation *root;
  std::optional<size_t> cheapest;
};

/// The starts of vectors that cover `length`. The last one steps back.
Ints vectorStarts(int64_t length, int64_t lanes);

} // namespace hc

#endif
