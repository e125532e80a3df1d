#include "core/Executor.h"

#include <algorithm>
#include <sched.h>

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
  // Some tens of microseconds. After that, the thread that we wait for may need
  // this core.
  int spinsLeft = 1024;
  while (counter.load(std::memory_order_acquire) < value) {
    if (spinsLeft == 0) {
      sched_yield();
      continue;
    }
    --spinsLeft;
#if defined(__x86_64__)
    __builtin_ia32_pause();
#else
    asm volatile("yield");
#endif
  }
}

Executor::Executor(const Entry &entry, ThreadPool &pool, std::byte *packed)
    : cursors(pool.size()), pool(pool),
      // Prefetchers stop at a page's end, and so stay out of the next scratch.
      scratchStride(roundUp(entry.scratchBytes, 4096)), arena(entry.arenaBytes),
      scratch(scratchStride * pool.size()), finishTimes(entry.launches.size()) {
  int64_t firstChunk = 0;
  for (const Launch &launch : entry.launches) {
    int64_t chunks = countChunks(launch, pool.size());
    steps.push_back({&launch, arguments.size(), firstChunk, chunks});
    firstChunk += chunks;
    shared |= chunks > 1 && pool.size() > 1;
    for (Argument argument : launch.arguments) {
      void *&pointer = arguments.emplace_back();
      if (argument.space == Space::Arena)
        pointer = arena.data() + argument.position;
      else if (argument.space == Space::Packed)
        pointer = packed + argument.position;
      else
        lateArguments.emplace_back(arguments.size() - 1, argument);
    }
  }
}

void Executor::poison() const {
  arena.poison();
  scratch.poison();
}

void Executor::bind(const Bindings &bindings) {
  for (auto [place, argument] : lateArguments) {
    const void *const *buffers = bindings.parameters;
    if (argument.space == Space::Input)
      buffers = bindings.inputs;
    else if (argument.space == Space::Output)
      buffers = bindings.outputs;
    // A needless store would take the line from the other cores.
    if (arguments[place] != buffers[argument.position])
      arguments[place] = const_cast<void *>(buffers[argument.position]);
  }
}

void Executor::run(const Bindings &bindings, double *launchSeconds) {
  bind(bindings);
  runStart = finished.value.load(std::memory_order_relaxed);
  timed = launchSeconds != nullptr;
  Clock::time_point previous = timed ? Clock::now() : Clock::time_point();
  if (shared)
    pool.run([](void *self,
                size_t slot) { static_cast<Executor *>(self)->work(slot); },
             this);
  else
    work(0);

  for (size_t i = 0; timed && i < steps.size(); ++i) {
    // An empty launch has no time of its own.
    Clock::time_point finish = std::max(previous, finishTimes[i]);
    launchSeconds[i] = std::chrono::duration<double>(finish - previous).count();
    previous = finish;
  }
}

void Executor::work(size_t slot) {
  size_t slots = cursors.size();
  for (size_t i = 0; i < steps.size(); ++i) {
    int64_t begin = runStart + steps[i].firstChunk;
    int64_t end = begin + steps[i].chunks;
    waitUntil(finished.value, begin);
    for (size_t turn = 0;
         turn < slots && finished.value.load(std::memory_order_relaxed) < end;
         ++turn) {
      int64_t count = runShare(steps[i], (slot + turn) % slots, slot);
      if (count == 0)
        continue;
      // Read first, since the next launch may be over once this one is counted.
      Clock::time_point now = timed ? Clock::now() : Clock::time_point();
      int64_t before =
          finished.value.fetch_add(count, std::memory_order_release);
      if (timed && before + count == end)
        finishTimes[i] = now;
    }
  }
}

/// Runs what nobody has taken of `owner`'s share, and returns how many chunks
/// that was.
int64_t Executor::runShare(const Step &step, size_t owner, size_t slot) {
  int64_t base = runStart + step.firstChunk;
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
