#include "Support.h"

#include "cpu/CpuExecutor.h"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <sched.h>
#include <thread>

namespace hc::rt::test {
namespace {

using Ranges = std::vector<std::pair<int64_t, int64_t>>;

struct Record {
  std::mutex mutex;
  Ranges ranges;
};

Ranges divide(int64_t units, int64_t grain, double flops, int threads) {
  hc_kernel kernel = [](void *const *args, void *, int64_t begin, int64_t end) {
    auto *record = static_cast<Record *>(args[0]);
    std::lock_guard lock(record->mutex);
    record->ranges.emplace_back(begin, end);
  };
  Entry entry{
      .launches = {{kernel, units, grain, {"", flops}, {{Space::Output, 0}}}}};
  entry.outputs.resize(1);
  ThreadPool pool(threads);
  Record record;
  void *output = &record;
  CpuExecutor(entry, pool, nullptr, nullptr).run({.outputs = &output}, nullptr);
  std::ranges::sort(record.ranges);
  return record.ranges;
}

TEST(ExecutorTest, CutsLaunchesEvenly) {
  EXPECT_EQ(divide(10, 4, 1, 1), (Ranges{{0, 3}, {3, 6}, {6, 10}}));
  EXPECT_EQ(divide(10, 4, 1, 2), (Ranges{{0, 2}, {2, 5}, {5, 7}, {7, 10}}));
  EXPECT_EQ(divide(2, 4, 1, 3), (Ranges{{0, 1}, {1, 2}}));
  EXPECT_EQ(divide(4, 4, 0, 2), (Ranges{{0, 4}}));
  EXPECT_EQ(divide(0, 4, 0, 2), Ranges{});
  int64_t huge = int64_t{1} << 52;
  EXPECT_EQ(divide(huge, huge >> 13, 1, 1).back().second, huge);
}

constexpr int64_t cells = 61;

/// Adds the mirror image of one array to another, through the scratch. A unit
/// that runs twice, never, early or with shared scratch changes the sums.
void addMirror(void *const *args, void *scratch, int64_t begin, int64_t end) {
  auto *staged = static_cast<uint32_t *>(scratch);
  for (int64_t i = begin; i < end; ++i)
    staged[i - begin] = static_cast<uint32_t *>(args[0])[cells - 1 - i] + 1;
  // Lets threads interleave even on one core.
  if (begin % 7 == 0)
    sched_yield();
  for (int64_t i = begin; i < end; ++i)
    static_cast<uint32_t *>(args[1])[i] += staged[i - begin];
}

std::vector<uint32_t> runMirrors(int threads) {
  Entry entry{.scratchBytes = cells * sizeof(uint32_t)};
  entry.outputs.resize(2);
  for (size_t i = 0; i < 12; ++i)
    entry.launches.push_back(
        {addMirror,
         i == 5 ? 0 : cells - static_cast<int64_t>(i),
         int64_t{1} << (i % 7),
         {},
         {{Space::Output, i % 2}, {Space::Output, 1 - i % 2}}});
  ThreadPool pool(threads);
  CpuExecutor executor(entry, pool, nullptr, nullptr);
  std::vector<uint32_t> state(2 * cells);
  void *outputs[] = {state.data(), state.data() + cells};
  std::vector<double> seconds(entry.launches.size());
  for (int run = 0; run < 10; ++run) {
    executor.run({.outputs = outputs}, run % 2 ? seconds.data() : nullptr);
    std::swap(outputs[0], outputs[1]);
  }
  EXPECT_EQ(seconds[5], 0);
  return state;
}

TEST(ExecutorTest, KeepsLaunchesInOrderOnAnyNumberOfThreads) {
  std::vector<uint32_t> expected = runMirrors(1);
  EXPECT_NE(expected.front(), 0U);
  for (int threads : {2, 3, 8})
    EXPECT_EQ(runMirrors(threads), expected) << threads;
}

TEST(ExecutorTest, PoisonsArenaAndScratch) {
  hc_kernel peek = [](void *const *args, void *scratch, int64_t, int64_t) {
    static_cast<float *>(args[1])[0] = *static_cast<float *>(args[0]);
    static_cast<float *>(args[1])[1] = *static_cast<float *>(scratch);
  };
  Entry entry{
      .arenaBytes = 68,
      .scratchBytes = 4,
      .launches = {{peek, 1, 1, {}, {{Space::Arena, 64}, {Space::Output, 0}}}}};
  entry.outputs.resize(1);
  ThreadPool pool(2);
  Buffer arena(entry.arenaBytes);
  CpuExecutor executor(entry, pool, nullptr, arena.data(), /*poisons=*/true);
  float seen[2] = {};
  void *output = seen;
  executor.run({.outputs = &output}, nullptr);
  EXPECT_TRUE(std::isnan(seen[0]));
  EXPECT_TRUE(std::isnan(seen[1]));
}

TEST(ThreadPoolTest, FollowsTheAffinityMask) {
  cpu_set_t all;
  ASSERT_EQ(sched_getaffinity(0, sizeof all, &all), 0);
  EXPECT_EQ(ThreadPool(0).size(), static_cast<size_t>(CPU_COUNT(&all)));
  cpu_set_t one{};
  CPU_SET(sched_getcpu(), &one);
  ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
  EXPECT_EQ(ThreadPool(0).size(), 1U);
  sched_setaffinity(0, sizeof all, &all);
}

TEST(ThreadPoolTest, SharesATeamBetweenCallsThatDoNotOverlap) {
  ThreadPool forward(2), backward(2), wider(3);
  ThreadPool::Loan first = forward.borrow();
  Team *team = first.get();
  first.reset();
  EXPECT_NE(wider.borrow().get(), team);
  ThreadPool::Loan held = backward.borrow();
  EXPECT_EQ(held.get(), team);
  EXPECT_NE(forward.borrow().get(), team);
}

TEST(ExecutorTest, KeepsLaunchesInOrderWhileTeamsChangeHands) {
  std::vector<uint32_t> expected = runMirrors(1);
  std::vector<std::jthread> callers;
  callers.reserve(4);
  for (int i = 0; i < 4; ++i)
    callers.emplace_back([&] { EXPECT_EQ(runMirrors(3), expected); });
}

TEST(BufferTest, AlignsLargeBuffersToHugePages) {
  constexpr size_t size = (size_t{3} << 20) + 1;
  Buffer buffer(size);
  buffer.poison();
  EXPECT_EQ(reinterpret_cast<uintptr_t>(buffer.data()) % (2 << 20), 0U);
  EXPECT_EQ(buffer.data()[size - 1], std::byte{0xFF});
  EXPECT_ERROR(Buffer(size_t{1} << 60), HC_OUT_OF_MEMORY, "cannot allocate");
}

} // namespace
} // namespace hc::rt::test
