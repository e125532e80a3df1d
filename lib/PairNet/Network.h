// A PairNet: its design, which is chosen, and its coefficients, which are
// solved for. See docs/pairnet.md.
#ifndef HC_PAIRNET_NETWORK_H
#define HC_PAIRNET_NETWORK_H

#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

namespace hc::pairnet {

/// Row-major inputs and targets, which the caller owns.
struct Rows {
  const double *x, *y;
  int64_t count;
  int inputs, outputs;

  const double *input(int64_t row) const { return x + row * inputs; }
  const double *target(int64_t row) const { return y + row * outputs; }
};

struct Range {
  double low = 0, high = 0;

  double width() const { return high - low; }
  double middle() const { return low + width() / 2; }
  /// 1 / width, or 0 for a single value.
  double inverseWidth() const { return high > low ? 1 / width() : 0; }
  bool operator==(const Range &) const = default;
};

/// The terms that an input takes part in. The paper's inputs are all paired.
enum class Role { Unused, Linear, Paired };

struct Input {
  Range range;
  Role role = Role::Paired;
  /// The inner edges, rising. An edge belongs to the interval above it.
  std::vector<double> edges;
  /// The logarithm of the activation's slope at the low end over its slope at
  /// the high end. 0 is linear.
  double bend = 0;
  /// Only the ratios among paired inputs matter.
  double alpha = 1;

  int intervals() const { return static_cast<int>(edges.size()) + 1; }
  /// The activation is `gain * (x - low)`, or if bent the log of 1 + that.
  double gain() const {
    return (bend == 0 ? 1 : std::expm1(bend)) * range.inverseWidth();
  }
  bool operator==(const Input &) const = default;
};

/// Ridge penalties, each worth so many rows of data.
struct Penalties {
  /// Draw the coarse fit's terms towards 0.
  double linear = 0.01, pair = 0.01;
  /// Draws a cell towards the coarse fit. With 0, a cell that has enough rows
  /// is a plain least-squares fit.
  double cell = 0;
  /// Added to `cell` for the terms of unpaired inputs.
  double unpaired = 100;

  bool operator==(const Penalties &) const = default;
};

struct Design {
  std::vector<Input> inputs;
  /// Targets are scaled from these ranges to [-1/2, 1/2] for the fit.
  std::vector<Range> targets;
  Penalties penalties;

  /// A double, since a design that is yet to be checked may have any number.
  double countCells() const {
    double cells = 1;
    for (const Input &input : inputs)
      cells *= input.intervals();
    return cells;
  }
  bool operator==(const Design &) const = default;
};

struct Network {
  Design design;
  /// By cell, output and term, in the targets' own units.
  std::vector<double> coefficients;
  /// Whether a softmax turns the outputs into probabilities.
  bool classifies = false;

  /// The candidates that selection fitted.
  int candidates = 0;
  /// The winner's squared error on held-out rows, over the targets' variance.
  std::optional<double> heldOutError;
};

} // namespace hc::pairnet

#endif
