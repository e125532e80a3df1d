#include "lib/PairNet/Moves.h"

#include <algorithm>

namespace hc::pairnet {

/// A copy of the design for each value, as `change` leaves it.
template <typename Value, typename Change>
static Designs vary(const Design &design, std::initializer_list<Value> values,
                    Change change) {
  Designs designs;
  for (Value value : values)
    change(designs.emplace_back(design), value);
  return designs;
}

Designs scalePenalty(const Design &design, double Penalties::*penalty,
                     double factor) {
  return vary(design, {factor, 1 / factor}, [&](Design &copy, double scale) {
    double &value = copy.penalties.*penalty;
    value = std::clamp(value * scale, 1e-6, 1e6);
  });
}

Designs centreInputs(const Design &design, Axes axes) {
  return vary(design, {0.5, 1.0}, [&](Design &copy, double share) {
    for (size_t i = 0; i < axes.size(); ++i)
      copy.inputs[i].bend = share * axes[i].centringBend(copy.inputs[i].range);
  });
}

Designs bendInput(const Design &design, int input, double step) {
  return vary(design, {step, -step}, [&](Design &copy, double change) {
    double &bend = copy.inputs[input].bend;
    bend = std::clamp(bend + change, -maxBend, maxBend);
  });
}

Designs scaleAlpha(const Design &design, int input, double factor) {
  return vary(design, {factor, 1 / factor}, [&](Design &copy, double scale) {
    copy.inputs[input].alpha *= scale;
  });
}

Designs pairInputs(const Design &design, std::span<const int> ranking,
                   size_t count) {
  return vary(design, {1.0, 100.0}, [&](Design &copy, double penalty) {
    copy.penalties.pair = penalty;
    for (int input : ranking.first(count))
      copy.inputs[input].role = Role::Paired;
  });
}

Designs dropInputs(const Design &design, std::span<const int> ranking) {
  return vary(design, {ranking.size() / 2, ranking.size() / 4, size_t{0}},
              [&](Design &copy, size_t kept) {
                for (int input : ranking.subspan(kept))
                  if (copy.inputs[input].role == Role::Linear)
                    copy.inputs[input].role = Role::Unused;
              });
}

Designs changeRole(const Design &design, int input) {
  if (design.inputs[input].intervals() > 1)
    return {};
  return vary(design, {Role::Unused, Role::Linear, Role::Paired},
              [&](Design &copy, Role role) { copy.inputs[input].role = role; });
}

Designs changeIntervals(const Design &design, int input, const Axis &axis,
                        bool freeAlpha) {
  int now = design.inputs[input].intervals();
  Designs designs = vary(design, {now - 1, now + 1, now * 3 / 2, now * 2},
                         [&](Design &copy, int intervals) {
                           Input &split = copy.inputs[input];
                           split.edges = axis.respace(split.edges, intervals);
                           if (split.intervals() > 1)
                             split.role = Role::Paired;
                         });
  // Half the interval has a quarter of the curvature, in terms of h.
  if (freeAlpha && designs.back().inputs[input].intervals() > now)
    designs.emplace_back(designs.back()).inputs[input].alpha /= 2;
  // With one cell, nothing has tested the penalty on cells yet.
  if (design.countCells() == 1 && designs.back().countCells() > 1)
    designs.emplace_back(designs.back()).penalties.cell = 30;
  return designs;
}

Designs shiftEdge(const Design &design, int input, const Axis &axis, int edge,
                  double fraction) {
  return vary(design, {fraction, -fraction}, [&](Design &copy, double change) {
    Axis::Edges &edges = copy.inputs[input].edges;
    edges = axis.shift(edges, edge, change);
  });
}

Design drawPartition(const Design &design, Axes axes, double maxCells,
                     std::mt19937_64 &random) {
  // The standard's distributions differ between libraries.
  auto uniform = [&] { return std::ldexp(random() >> 11, -53); };
  std::vector<double> shares(axes.size());
  double total = 0;
  for (size_t i = 0; i < axes.size(); ++i)
    if (design.inputs[i].role == Role::Paired)
      total += shares[i] = 1 - uniform();

  Design drawn = design;
  double cells = std::pow(maxCells, std::sqrt(uniform()));
  for (size_t i = 0; i < axes.size(); ++i) {
    if (shares[i] == 0)
      continue;
    int intervals = std::clamp<int>(std::pow(cells, shares[i] / total), 1,
                                    axes[i].maxIntervals());
    std::vector<double> fractions;
    for (int edge = 1; edge < intervals; ++edge)
      fractions.push_back((edge + (uniform() - 0.5) / 2) / intervals);
    drawn.inputs[i].edges = axes[i].place(fractions);
  }
  return drawn;
}

} // namespace hc::pairnet
