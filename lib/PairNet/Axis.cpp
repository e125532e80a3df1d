#include "lib/PairNet/Axis.h"

#include <algorithm>
#include <numeric>

namespace hc::pairnet {

Axis::Axis(const Rows &rows, int input) {
  std::vector<double> values(rows.count);
  for (int64_t row = 0; row < rows.count; ++row)
    values[row] = rows.input(row)[input];
  std::ranges::sort(values);
  median = values[values.size() / 2];
  values.erase(std::unique(values.begin(), values.end()), values.end());

  size_t count = std::min<size_t>(values.size(), 768);
  for (size_t cut = 1; cut < count; ++cut) {
    size_t above = cut * values.size() / count;
    candidates.push_back(std::midpoint(values[above], values[above - 1]));
  }
  gap = count < 6 ? 1 : 3;
}

std::vector<int> Axis::locate(const Edges &edges) const {
  std::vector<int> cuts;
  for (double edge : edges)
    cuts.push_back(std::ranges::lower_bound(candidates, edge) -
                   candidates.begin() + 1);
  return cuts;
}

/// Restores the gaps, by pushing cuts up or else down.
Axis::Edges Axis::settle(std::vector<int> cuts, bool downwards) const {
  int count = static_cast<int>(cuts.size());
  for (int i = 0; i < count; ++i)
    cuts[i] = std::clamp(cuts[i], gap * (i + 1), places() - gap * (count - i));
  if (downwards)
    for (int i = count - 1; i > 0; --i)
      cuts[i - 1] = std::min(cuts[i - 1], cuts[i] - gap);
  Edges edges;
  for (int i = 0; i < count; ++i) {
    if (i > 0)
      cuts[i] = std::max(cuts[i], cuts[i - 1] + gap);
    edges.push_back(candidates[cuts[i] - 1]);
  }
  return edges;
}

Axis::Edges Axis::place(const std::vector<double> &fractions) const {
  std::vector<int> cuts;
  cuts.reserve(fractions.size());
  for (double fraction : fractions)
    cuts.push_back(std::lround(fraction * places()));
  return settle(cuts);
}

Axis::Edges Axis::respace(const Edges &edges, int intervals) const {
  std::vector<int> knots = locate(edges);
  knots.insert(knots.begin(), 0);
  knots.push_back(places());
  intervals = std::clamp(intervals, 1, maxIntervals());
  std::vector<double> fractions;
  for (int i = 1; i < intervals; ++i) {
    double position = static_cast<double>(i) * (edges.size() + 1) / intervals;
    auto knot = static_cast<size_t>(position);
    fractions.push_back(
        std::lerp(knots[knot], knots[knot + 1], position - knot) / places());
  }
  return place(fractions);
}

Axis::Edges Axis::shift(const Edges &edges, int edge, double fraction) const {
  std::vector<int> cuts = locate(edges);
  double distance = std::abs(fraction) * places() / (edges.size() + 1);
  cuts[edge] += std::copysign(std::ceil(distance), fraction);
  return settle(cuts, fraction < 0);
}

double Axis::centringBend(Range range) const {
  // log(1 + k m) is half of log(1 + k) where 1 + k = ((1 - m) / m)^2.
  double share = (median - range.low) * range.inverseWidth();
  if (gap == 1 || share <= 0 || share >= 1)
    return 0;
  return std::clamp(std::round(2 * std::log((1 - share) / share)), -maxBend,
                    maxBend);
}

} // namespace hc::pairnet
