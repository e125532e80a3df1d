#include "core/Executor.h"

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

Executor::Executor(const Entry &entry, ThreadPool &pool, std::byte *packed,
                   std::byte *sharedArena)
    : cursors(pool.size()), entry(entry), pool(pool),
      // Prefetchers stop at a page's end, and so stay out of the next scratch.
      scratchStride(roundUp(entry.scratchBytes, 4096)),
      ownArena(sharedArena ? 0 : entry.arenaBytes),
      arena(sharedArena ? sharedArena : ownArena.data()),
      scratch(scratchStride * pool.size()),
      finishTimes(entry.launches.size() * pool.size()) {
  for (const Launch &launch : entry.launches) {
    int64_t chunks = countChunks(launch, pool.size());
    steps.push_back({&launch, arguments.size(), chunksPerSlice, chunks});
    chunksPerSlice += chunks;
    shared |= chunks > 1 && pool.size() > 1;
    for (Argument argument : launch.arguments) {
      void *&pointer = arguments.emplace_back();
      if (argument.space == Space::Arena)
        pointer = arena + argument.position;
      else if (argument.space == Space::Packed)
        pointer = packed + argument.position;
      else
        lateArguments.emplace_back(arguments.size() - 1, argument);
    }
  }
}

void Executor::poison(void *const *outputs) const {
  Buffer::poison(arena, entry.arenaBytes);
  scratch.poison();
  for (size_t i = 0; outputs && i < entry.outputs.size(); ++i)
    Buffer::poison(outputs[i], entry.outputs[i].bytes);
}

void Executor::bind(const Bindings &bindings, int64_t slice) {
  for (auto [place, argument] : lateArguments) {
    const void *const *buffers = bindings.parameters;
    size_t offset = argument.offset;
    if (argument.space != Space::Parameter) {
      bool isInput = argument.space == Space::Input;
      buffers = isInput ? bindings.inputs : bindings.outputs;
      const auto &tensors = isInput ? entry.inputs : entry.outputs;
      if (slice > 0 && tensors[argument.position].batched)
        offset += tensors[argument.position].bytes / entry.slices * slice;
    }
    void *pointer = static_cast<std::byte *>(
                        const_cast<void *>(buffers[argument.position])) +
                    offset;
    // A needless store would take the line from the other cores.
    if (arguments[place] != pointer)
      arguments[place] = pointer;
  }
}

void Executor::run(const Bindings &bindings, double *launchSeconds) {
  timed = launchSeconds != nullptr;
  if (timed)
    std::fill_n(launchSeconds, steps.size(), 0.0);
  for (int64_t slice = 0; slice < entry.slices; ++slice) {
    bind(bindings, slice);
    Clock::time_point start = timed ? Clock::now() : Clock::time_point();
    int64_t first = finished.value.load(std::memory_order_relaxed);
    sliceStart.store(first, std::memory_order_release);
    if (shared)
      pool.invite(*this);
    help(0);
    waitUntil(finished.value, first + chunksPerSlice);
    if (timed)
      addTimes(start, launchSeconds);
  }
}

void Executor::addTimes(Clock::time_point previous,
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

void Executor::help(size_t slot) {
  size_t slots = cursors.size();
  int64_t first = sliceStart.load(std::memory_order_acquire);
  for (size_t i = 0; i < steps.size(); ++i) {
    int64_t begin = first + steps[i].firstChunk;
    int64_t end = begin + steps[i].chunks;
    waitUntil(finished.value, begin);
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
int64_t Executor::runShare(const Step &step, int64_t base, size_t owner,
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

/// The best run counts, since interruptions only ever slow one down.
double measurePeak(const Entry &peak, ThreadPool &pool) {
  using Clock = std::chrono::steady_clock;
  double flops = 0;
  for (const Launch &launch : peak.launches)
    flops += launch.info.flops;
  Executor executor(peak, pool, nullptr);
  auto deadline = Clock::now() + std::chrono::milliseconds(200);
  auto best = Clock::duration::max();
  do {
    auto start = Clock::now();
    executor.run({});
    best = std::min(best, Clock::now() - start);
  } while (Clock::now() < deadline);
  return flops / std::chrono::duration<double>(best).count();
}

} // namespace hc::rt
