// Where selection may put the edges of one input.
#ifndef HC_PAIRNET_AXIS_H
#define HC_PAIRNET_AXIS_H

#include "lib/PairNet/Network.h"

namespace hc::pairnet {

/// Edges lie halfway between values of the data, and are measured in places:
/// ranks among the distinct values.
///
/// Where values repeat, as on a grid, held-out rows say nothing about the fit
/// between them. So an interval keeps three values, which pin a curve down,
/// unless the input has so few that it is more likely a category.
class Axis {
public:
  using Edges = std::vector<double>;

  Axis(const Rows &rows, int input);

  int maxIntervals() const { return places() / gap; }
  /// Every activation is the same on two values.
  bool canBend() const { return places() > 2; }

  /// Edges at these rising fractions of the places.
  Edges place(const std::vector<double> &fractions) const;
  /// Another number of intervals, dense where those of `edges` are.
  Edges respace(const Edges &edges, int intervals) const;
  /// Moves an edge by a fraction of the mean interval, pushing others along.
  Edges shift(const Edges &edges, int edge, double fraction) const;

  /// The bend that takes the median to the middle of the activation's range.
  double centringBend(Range range) const;

private:
  int places() const { return static_cast<int>(candidates.size()) + 1; }
  std::vector<int> locate(const Edges &edges) const;
  Edges settle(std::vector<int> cuts, bool downwards = false) const;

  /// Cut c, from 1 up, is the edge `candidates[c - 1]`.
  Edges candidates;
  int gap;
  double median;
};

inline constexpr double maxBend = 12;

} // namespace hc::pairnet

#endif
