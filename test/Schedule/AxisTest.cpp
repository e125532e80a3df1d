#include "lib/Schedule/Axis.h"

#include <gtest/gtest.h>

#include <set>
#include <vector>

namespace hc {
namespace {

/// Calls `check` on every small tiling, up to the first that fails.
template <typename Check> void forEachTiling(Check check) {
  std::vector<Axis> axes;
  for (int64_t taps = 1; taps <= 8; ++taps)
    for (int64_t stride = 1; stride <= 4; ++stride)
      for (int64_t dilation = 1; dilation <= 3; ++dilation)
        for (int64_t size = (taps - 1) * dilation + 1; size <= 26; ++size)
          axes.push_back({size, taps, stride, dilation});
  for (const Axis &axis : axes)
    for (int64_t tile = 1; tile <= 5; ++tile)
      for (int64_t piece = 1; piece <= axis.taps + 1; ++piece) {
        check(AxisTiling(axis, tile, piece));
        ASSERT_FALSE(testing::Test::HasFailure())
            << "size " << axis.size << ", taps " << axis.taps << ", stride "
            << axis.stride << ", dilation " << axis.dilation << ", tile "
            << tile << ", piece " << piece;
      }
}

/// The indices may overhang `count`, but hold each index below it once.
void expectCover(const std::multiset<int64_t> &indices, int64_t count) {
  EXPECT_EQ(*indices.begin(), 0);
  for (int64_t i = 0; i < count; ++i)
    EXPECT_EQ(indices.count(i), 1U) << i;
}

TEST(Axis, CountsTheWindowsThatFit) {
  EXPECT_EQ((Axis{.size = 5, .taps = 5}).outputs(), 1);
  EXPECT_EQ((Axis{.size = 8, .taps = 3, .stride = 2}).outputs(), 3);
  EXPECT_EQ((Axis{.size = 8, .taps = 3, .dilation = 3}).outputs(), 2);
  EXPECT_EQ((Axis{.size = 4, .taps = 3, .before = 2, .after = 1}).outputs(), 5);
}

TEST(AxisTiling, TilesCoverEachOutputOnce) {
  forEachTiling([](const AxisTiling &tiling) {
    std::multiset<int64_t> outputs;
    for (int64_t t = 0; t < tiling.tiles(); ++t) {
      EXPECT_LT(tiling.firstOutput(t), tiling.axis.outputs());
      for (int64_t o = 0; o < tiling.tile; ++o)
        outputs.insert(tiling.firstOutput(t) + o * tiling.axis.dilation);
    }
    expectCover(outputs, tiling.axis.outputs());
    EXPECT_EQ(tiling.outputEnd(), *outputs.rbegin() + 1);
  });
}

TEST(AxisTiling, PiecesCoverEachTapOnce) {
  forEachTiling([](const AxisTiling &tiling) {
    std::multiset<int64_t> taps;
    for (int64_t q = 0; q < tiling.pieces(); ++q) {
      EXPECT_LT(tiling.tap<int64_t>(q, 0), tiling.axis.taps);
      for (int64_t j = 0; j < tiling.piece; ++j)
        taps.insert(tiling.tap(q, j));
    }
    expectCover(taps, tiling.axis.taps);
  });
}

TEST(AxisTiling, SmallCorrelationsReadWhatTheWholeOneDoes) {
  forEachTiling([](const AxisTiling &tiling) {
    const Axis &axis = tiling.axis;
    int64_t last = 0;
    for (int64_t t = 0; t < tiling.tiles(); ++t)
      for (int64_t q = 0; q < tiling.pieces(); ++q)
        for (int64_t o = 0; o < tiling.tile; ++o)
          for (int64_t j = 0; j < tiling.piece; ++j) {
            int64_t first = tiling.firstOutput(t);
            int64_t slot = o * tiling.pieceStride() + j;
            int64_t input =
                first * axis.stride + tiling.tap(q, slot) * axis.dilation;
            ASSERT_LT(slot, tiling.span());
            ASSERT_EQ(input, (first + o * axis.dilation) * axis.stride +
                                 tiling.tap(q, j) * axis.dilation);
            last = std::max(last, input);
          }
    EXPECT_EQ(tiling.inputEnd(), last + 1);
  });
}

} // namespace
} // namespace hc
