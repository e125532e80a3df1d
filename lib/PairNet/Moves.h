// The candidates that selection tries. Each function gives variations of a
// design, to be compared with one another.
#ifndef HC_PAIRNET_MOVES_H
#define HC_PAIRNET_MOVES_H

#include "lib/PairNet/Axis.h"

#include <random>
#include <span>

namespace hc::pairnet {

using Designs = std::vector<Design>;
using Axes = std::span<const Axis>;

Designs scalePenalty(const Design &design, double Penalties::*penalty,
                     double factor);

/// Straightens skewed inputs, all at once.
Designs centreInputs(const Design &design, Axes axes);
Designs bendInput(const Design &design, int input, double step);
Designs scaleAlpha(const Design &design, int input, double factor);

/// Pairs the first `count` of the ranking.
Designs pairInputs(const Design &design, std::span<const int> ranking,
                   size_t count);
/// Drops the unpaired inputs in the last half, three quarters or all of it.
Designs dropInputs(const Design &design, std::span<const int> ranking);
Designs changeRole(const Design &design, int input);

Designs changeIntervals(const Design &design, int input, const Axis &axis,
                        bool freeAlpha);
Designs shiftEdge(const Design &design, int input, const Axis &axis, int edge,
                  double fraction);

/// The paper's candidate: random subspaces, here at most `maxCells` of them and
/// along the paired inputs.
Design drawPartition(const Design &design, Axes axes, double maxCells,
                     std::mt19937_64 &random);

} // namespace hc::pairnet

#endif
