// One spatial axis of a sliding window, and its division into tiles.

#ifndef HC_SCHEDULE_AXIS_H
#define HC_SCHEDULE_AXIS_H

#include <algorithm>
#include <cstdint>
#include <span>

namespace hc {

constexpr int64_t ceilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t roundUp(int64_t a, int64_t b) { return ceilDiv(a, b) * b; }

/// Output o reads the padded input at o * stride + tap * dilation.
struct Axis {
  int64_t size, taps, stride = 1, dilation = 1, before = 0, after = 0;

  int64_t padded() const { return before + size + after; }
  int64_t reach() const { return (taps - 1) * dilation + 1; }
  int64_t outputs() const { return (padded() - reach()) / stride + 1; }

  auto operator<=>(const Axis &) const = default;
};

/// Reductions of no more terms become straight code.
inline constexpr int64_t maxUnrolledTerms = 8;

/// No f32 takes in more terms than this, so that the error of a sum does not
/// grow with its length.
inline constexpr int64_t maxNarrowSum = 256;
/// The same for a sum whose terms are spread over the lanes of vectors.
inline constexpr int64_t maxSumInLanes = 16 * maxNarrowSum;

/// Whether a pool's windows are small and lie side by side. A layer can then
/// pool its own results, if each of its tiles holds whole windows.
inline bool isFusiblePool(std::span<const Axis> axes) {
  int64_t terms = 1;
  for (const Axis &axis : axes) {
    if (axis.taps != axis.stride || axis.padded() != axis.size ||
        axis.taps > maxUnrolledTerms)
      return false;
    terms *= axis.taps;
  }
  return terms > 1 && terms <= maxUnrolledTerms;
}

/// An axis cut into tiles of outputs, with its filter cut into pieces. Each
/// pair of a tile and a piece is one small correlation, and the pieces of a
/// tile share its accumulators. The cases:
///
/// - A tile of 1 is the direct sum: every tap is a piece.
/// - One piece is the whole filter, which keeps the axis's stride.
/// - Otherwise a piece has taps of one phase, and is a correlation of stride 1.
///
/// A tile's outputs are `dilation` apart, so that they share their inputs.
struct AxisTiling {
  Axis axis;
  int64_t tile, piece;

  AxisTiling(Axis axis, int64_t tile, int64_t piece)
      : axis(axis), tile(tile),
        piece(tile == 1            ? 1
              : piece >= axis.taps ? axis.taps
                                   : std::min(piece, phaseTaps())) {}

  bool isDirect() const { return tile == 1; }
  bool isWhole() const { return piece == axis.taps; }
  int64_t phaseTaps() const { return ceilDiv(axis.taps, axis.stride); }
  int64_t pointsPerPhase() const {
    return tile - 1 + (isWhole() ? phaseTaps() : piece);
  }

  /// The distance between a piece's taps, and between the inputs that it reads.
  int64_t spacing() const { return isWhole() ? 1 : axis.stride; }
  /// The stride of one piece's correlation, in units of `spacing`.
  int64_t pieceStride() const { return axis.stride / spacing(); }
  /// The inputs that one piece of one tile reads.
  int64_t span() const { return (tile - 1) * pieceStride() + piece; }

  int64_t pieces() const {
    int64_t run = piece * spacing();
    return axis.taps / run * spacing() + std::min(axis.taps % run, spacing());
  }
  int64_t tiles() const {
    int64_t run = tile * axis.dilation, outputs = axis.outputs();
    return outputs / run * axis.dilation +
           std::min(outputs % run, axis.dilation);
  }

  // These two serve integers and affine expressions alike.
  template <typename T> T firstOutput(T tileIndex) const {
    T phase = tileIndex % axis.dilation;
    return (tileIndex - phase) * tile + phase;
  }
  /// Tap `j` of piece `q`. With j up to `span`, the inputs that the piece
  /// reads.
  template <typename T> T tap(T q, T j) const {
    if (isDirect())
      return q;
    T phase = q % spacing();
    return (q - phase) * piece + phase + j * spacing();
  }

  /// One past the last output that a tile writes, and the last input it reads.
  int64_t outputEnd() const {
    return firstOutput(tiles() - 1) + (tile - 1) * axis.dilation + 1;
  }
  int64_t inputEnd() const {
    return firstOutput(tiles() - 1) * axis.stride +
           tap(pieces() - 1, span() - 1) * axis.dilation + 1;
  }
};

} // namespace hc

#endif
