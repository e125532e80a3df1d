// A layer with few channels cannot fill vectors with them, and a light one at a
// model's boundary would spend its time transposing. Such a layer is a direct
// sum with neighbouring pixels in the lanes, and its weights are broadcast.

#ifndef HC_SCHEDULE_PIXELS_H
#define HC_SCHEDULE_PIXELS_H

#include "lib/Schedule/Plan.h"

namespace hc {

/// The sums that stay in registers.
struct PixelTile {
  int64_t outputs, vectors;
  /// For one term of all the outputs, along a whole line of pixels.
  double cycles;
};

/// Each output has `sums` accumulators. If there are groups, a tile must lie
/// within the `outputs` of one.
PixelTile choosePixelTile(int64_t outputs, bool hasGroups, int64_t pixels,
                          int64_t lanes, int64_t sums, const Machine &machine);

/// Whether a vector of elements this far apart takes only loads and shuffles.
inline bool loadsWell(int64_t stride) {
  return stride == 1 || stride == 2 || stride == 4;
}

bool suitsPixels(const Layer &layer);
/// Whether the layer reads each input often enough to pay for a padded copy.
inline bool copiesPadding(const Layer &layer) { return layer.outputs >= 4; }
double pixelCycles(const Layer &layer, const Scheme &product,
                   const Machine &machine);

} // namespace hc

#endif
