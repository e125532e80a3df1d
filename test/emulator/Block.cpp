#include "Block.h"

#include <algorithm>
#include <boost/context/fiber.hpp>
#include <cstring>
#include <optional>
#include <sys/mman.h>

// Null unless AddressSanitizer's runtime is in the process.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" [[gnu::weak]] void __asan_poison_memory_region(void *, size_t);
extern "C" [[gnu::weak]] void __asan_unpoison_memory_region(void *, size_t);
// NOLINTEND(bugprone-reserved-identifier)

namespace hc::emulator {
namespace {

using boost::context::fiber;

struct Thread {
  ThreadState state;
  fiber suspended; ///< Empty once the thread has returned.
  fiber scheduler;
  WarpOperation operation; ///< Null at a barrier.
};

const Block *block;
std::array<Thread, maxThreads> threads;
std::array<Request, maxThreads> requests;
Thread *running;

/// Hands a fiber the stack of its thread, which is never freed.
struct Stack {
  /// Unoptimised kernels have large frames. The odd size spreads the stacks'
  /// tops over the cache's sets.
  static constexpr size_t size = (1 << 20) + 17 * 64;

  boost::context::stack_context allocate() const {
    static void *const all =
        mmap(nullptr, size * maxThreads, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (all == MAP_FAILED)
      fault("cannot map the threads' stacks");
    return {size, static_cast<char *>(all) + size * (index + 1)};
  }
  void deallocate(boost::context::stack_context &) const {}

  unsigned index;
};

/// The `step`th of `count` things, in this block's direction.
unsigned inOrder(unsigned step, unsigned count) {
  return block->index % 2 ? count - 1 - step : step;
}

Thread &start(unsigned index) {
  ThreadState &state = threads[index].state;
  state.index = index;
  state.committedGroups = 0;
  state.copies.clear();
  return *(running = &threads[index]);
}

void suspend(const Request &request, WarpOperation operation) {
  Thread &thread = *running;
  requests[thread.state.index] = request;
  thread.operation = operation;
  thread.scheduler = std::move(thread.scheduler).resume();
}

/// Returns once every lane is at a barrier or has returned.
void runWarp(unsigned first) {
  unsigned lanes = std::min(warpSize, block->threads - first);
  for (;;) {
    unsigned asking = 0;
    for (unsigned step = 0; step < lanes; ++step) {
      Thread &thread = threads[first + inOrder(step, lanes)];
      if (!thread.suspended)
        continue;
      running = &thread;
      thread.suspended = std::move(thread.suspended).resume();
      asking += thread.suspended && thread.operation;
    }
    if (asking == 0)
      return;
    std::span<const Request, warpSize> warp(&requests[first], warpSize);
    if (asking != warpSize || !std::ranges::all_of(warp, [&](const Request &r) {
          return r.site == warp.front().site;
        }))
      trap("only part of a warp reached an instruction for the whole warp");
    running->operation(warp);
  }
}

/// Whether any thread is at a barrier. Those that have returned hold up none.
bool checkBarrier() {
  std::optional<int> site;
  for (unsigned i = 0; i < block->threads; ++i) {
    if (!threads[i].suspended)
      continue;
    running = &threads[i];
    if (site.value_or(requests[i].site) != requests[i].site)
      trap("threads wait at different barriers");
    site = requests[i].site;
  }
  return site.has_value();
}

void runFibers() {
  for (unsigned i = 0; i < block->threads; ++i) {
    Thread &thread = start(i);
    thread.suspended =
        fiber(std::allocator_arg, Stack{i}, [&thread](fiber &&scheduler) {
          thread.scheduler = std::move(scheduler);
          block->code(block->arguments);
          return std::move(thread.scheduler);
        });
  }
  unsigned warps = (block->threads + warpSize - 1) / warpSize;
  do {
    for (unsigned step = 0; step < warps; ++step)
      runWarp(inOrder(step, warps) * warpSize);
  } while (checkBarrier());
}

void resetSharedMemory(size_t size) {
  static std::optional<size_t> usable;
  if (__asan_poison_memory_region && usable != size) {
    __asan_poison_memory_region(sharedMemory(), maxSharedBytes);
    __asan_unpoison_memory_region(sharedMemory(), size);
    usable = size;
  }
  std::memset(sharedMemory(), 0xFF, size);
}

} // namespace

std::byte *sharedMemory() {
  static void *const memory = std::aligned_alloc(1024, maxSharedBytes);
  return static_cast<std::byte *>(memory);
}

void run(const Block &next) {
  block = &next;
  resetSharedMemory(next.sharedBytes);
  if (next.meets)
    return runFibers();
  for (unsigned step = 0; step < next.threads; ++step) {
    start(inOrder(step, next.threads));
    next.code(next.arguments);
  }
}

const Block &currentBlock() { return *block; }
ThreadState &currentThread() { return running->state; }
void meetBlock(const Request &request) { suspend(request, nullptr); }

void meetWarp(const Request &request, WarpOperation operation) {
  suspend(request, operation);
}

} // namespace hc::emulator
