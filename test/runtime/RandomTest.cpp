#include "Support.h"

#include "files/Random.h"

#include <algorithm>
#include <numeric>

namespace hc::rt::test {
namespace {

Floats draw(uint64_t seed, const char *name, int64_t count) {
  hc_tensor_info info = makeInfo(HC_REAL, {count});
  info.name = name;
  Floats values(count);
  fillUniform(info, seed, 0.5, values.data());
  return values;
}

TEST(RandomTest, DependsOnlyOnSeedAndName) {
  EXPECT_EQ(draw(1, "w", 3),
            (Floats{0.119945973F, -0.417408496F, 0.454186082F}));
  EXPECT_NE(draw(1, "w", 3), draw(2, "w", 3));
  EXPECT_NE(draw(1, "w", 3), draw(1, "v", 3));
}

TEST(RandomTest, IsUniformWithinTheBound) {
  constexpr int count = 100000;
  Floats values = draw(0, "w", count);
  EXPECT_GE(std::ranges::min(values), -0.5);
  EXPECT_LE(std::ranges::max(values), 0.5);
  EXPECT_NEAR(std::accumulate(values.begin(), values.end(), 0.0) / count, 0,
              0.005);
  EXPECT_NEAR(
      std::inner_product(values.begin(), values.end(), values.begin(), 0.0) /
          count,
      1.0 / 12, 0.002);
}

TEST(RandomTest, ShufflesIntoEveryOrderAlike) {
  std::map<Shape, int> counts;
  for (int epoch = 0; epoch < 6000; ++epoch) {
    Shape order{0, 1, 2};
    shuffle(order, 0, epoch);
    ++counts[order];
  }
  EXPECT_EQ(counts.size(), 6U);
  for (const auto &[order, count] : counts)
    EXPECT_NEAR(count, 1000, 120);
}

} // namespace
} // namespace hc::rt::test
