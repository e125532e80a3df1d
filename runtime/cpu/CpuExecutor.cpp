#include "cpu/CpuExecutor.h"

#include <algorithm>

namespace hc::rt {

static int64_t countChunks(const Launch &launch, size_t threads) {
  // The compiler's way to say that a launch is too small to share.
  if (launch.units <= launch.grain && launch.info.flops == 0)
    return std::min<int64_t>(launch.units, 1);
  size_t grains = (launch.units + launch.grain - 1) / launch.grain;
  return std::min(launch.units, static_cast<int64_t>(roundUp(grains, threads)));
}

static int64_t chunkStart(int64_t chunk, int64_t chunks, int64_t units) {
  return static_cast<int64_t>(static_cast<__uint128_t>(chunk) * units / chunks);
}

static void waitUntil(const std::atomic<int64_t> &counter, int64_t value) {
  for (Backoff backoff; counter.load(std::memory_order_acquire) < value;)
    backoff.wait();
}

CpuExecutor::CpuExecutor(const Entry &entry, ThreadPool &pool,
                         std::byte *packed, std::byte *arena, bool poisons)
    : Executor(entry, packed, arena), cursors(pool.size()), pool(pool),
      // Prefetchers stop at a page's end, and so stay out of the next scratch.
      scratchStride(roundUp(entry.scratchBytes, 4096)),
      scratch(scratchStride * pool.size()),
      finishTimes(entry.launches.size() * pool.size()), poisons(poisons) {
  for (const Launch &launch : entry.launches) {
    int64_t chunks = countChunks(launch, pool.size());
    steps.push_back({&launch, arguments.size(), chunksPerSlice, chunks});
    chunksPerSlice += chunks;
    shared |= chunks > 1 && pool.size() > 1;
    for (Argument argument : launch.arguments) {
      bool isLate = argument.space > Space::Packed;
      if (isLate)
        lateArguments.emplace_back(arguments.size(), argument);
      arguments.push_back(isLate ? nullptr : locate(argument, {}));
    }
  }
}

/// A late thread of the last team would share its slot with one of the next.
void CpuExecutor::changeTeam(Team *next) {
  if (team && team != next)
    team->dismiss(*this);
  team = next;
}

void CpuExecutor::poison(void *const *outputs) const {
  Buffer::poison(arena, entry.arenaBytes);
  scratch.poison();
  for (size_t i = 0; i < entry.outputs.size(); ++i)
    Buffer::poison(outputs[i], entry.outputs[i].bytes);
}

void CpuExecutor::bind(const Bindings &bindings, int64_t slice) {
  for (auto [place, argument] : lateArguments) {
    void *pointer = locate(argument, bindings, slice);
    // A needless store would take the line from the other cores.
    if (arguments[place] != pointer)
      arguments[place] = pointer;
  }
}

void CpuExecutor::run(const Bindings &bindings, double *launchSeconds) {
  if (poisons)
    poison(bindings.outputs);
  timed = launchSeconds != nullptr;
  if (timed)
    std::fill_n(launchSeconds, steps.size(), 0.0);
  ThreadPool::Loan loan = shared ? pool.borrow() : nullptr;
  changeTeam(loan.get());
  for (int64_t slice = 0; slice < entry.slices; ++slice) {
    bind(bindings, slice);
    Clock::time_point start = timed ? Clock::now() : Clock::time_point();
    int64_t first = finished.value.load(std::memory_order_relaxed);
    sliceStart.store(first, std::memory_order_release);
    if (team)
      team->invite(*this);
    walk(0, bindings.watcher);
    waitUntil(finished.value, first + chunksPerSlice);
    if (timed)
      addTimes(start, launchSeconds);
  }
}

void CpuExecutor::enqueue(const Bindings &, void *) {
  fail(HC_INVALID_CALL, "the model was compiled for the CPU, which has no "
                        "streams. Recompile it with --target=nvptx");
}

void CpuExecutor::addTimes(Clock::time_point previous,
                           double *launchSeconds) const {
  for (size_t i = 0; i < steps.size(); ++i) {
    // A slot that had no part in the launch holds an earlier time.
    Clock::time_point finish = previous;
    for (size_t slot = 0; slot < cursors.size(); ++slot)
      finish = std::max(finish, finishTimes[slot * steps.size() + i]);
    launchSeconds[i] +=
        std::chrono::duration<double>(finish - previous).count();
    previous = finish;
  }
}

void CpuExecutor::walk(size_t slot, Watcher *watcher) {
  size_t slots = cursors.size();
  int64_t first = sliceStart.load(std::memory_order_acquire);
  for (size_t i = 0; i < steps.size(); ++i) {
    int64_t begin = first + steps[i].firstChunk;
    int64_t end = begin + steps[i].chunks;
    waitUntil(finished.value, begin);
    // Meanwhile, the other threads take this one's shares.
    if (watcher)
      watcher->reached(i);
    for (size_t turn = 0;
         turn < slots && finished.value.load(std::memory_order_relaxed) < end;
         ++turn) {
      int64_t count = runShare(steps[i], begin, (slot + turn) % slots, slot);
      if (count == 0)
        continue;
      if (timed)
        finishTimes[slot * steps.size() + i] = Clock::now();
      finished.value.fetch_add(count, std::memory_order_release);
    }
  }
}

/// Runs what nobody has taken of `owner`'s share, and returns how many chunks
/// that was.
int64_t CpuExecutor::runShare(const Step &step, int64_t base, size_t owner,
                              size_t slot) {
  // Rounding up gives a lone chunk to slot 0, which is the caller's thread.
  auto shareStart = [&](size_t index) {
    size_t slots = cursors.size();
    return base +
           static_cast<int64_t>((index * step.chunks + slots - 1) / slots);
  };
  int64_t begin = shareStart(owner);
  int64_t end = shareStart(owner + 1);
  int64_t units = step.launch->units;

  int64_t count = 0;
  std::atomic<int64_t> &cursor = cursors[owner].value;
  int64_t seen = cursor.load(std::memory_order_relaxed);
  for (int64_t chunk = 0; (chunk = std::max(seen, begin)) < end;) {
    if (!cursor.compare_exchange_weak(seen, chunk + 1,
                                      std::memory_order_relaxed))
      continue;
    step.launch->kernel(arguments.data() + step.firstArgument,
                        scratch.data() + slot * scratchStride,
                        chunkStart(chunk - base, step.chunks, units),
                        chunkStart(chunk - base + 1, step.chunks, units));
    ++count;
    seen = chunk + 1;
  }
  return count;
}

} // namespace hc::rt
