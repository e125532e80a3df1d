// Runs an entry's launches on a pool, with one hand-over for the whole list.
//
// Each launch is cut into chunks, and the chunks of all launches and all runs
// are numbered in order. With two slots:
//
//   launch    conv        pool    dense
//   chunk     0 1 2 3     4 5     6
//   owner     A A B B     A B     A
//
// Each slot walks the list. It starts on "pool" once 4 chunks have finished,
// runs its own share, whose data it most likely wrote itself, and then takes
// what is left of the others'. It waits only for chunks that are running, never
// for a thread. The numbers only grow, so nothing is reset between launches or
// runs, and a thread that comes late finds all of its run's chunks taken.
#ifndef HC_CORE_EXECUTOR_H
#define HC_CORE_EXECUTOR_H

#include "core/Buffer.h"
#include "core/Manifest.h"
#include "core/ThreadPool.h"

#include <chrono>

namespace hc::rt {

/// The buffers of one run, as many as the entry takes.
struct Bindings {
  const void *const *inputs = nullptr;
  void *const *outputs = nullptr;
  const void *const *parameters = nullptr;
};

class Executor final : ThreadPool::Job {
public:
  /// Executors that never run at once may share an arena, of the largest size
  /// that they need. Without one, the executor allocates its own.
  Executor(const Entry &entry, ThreadPool &pool, std::byte *packed,
           std::byte *sharedArena = nullptr);
  ~Executor() { pool.dismiss(); }

  /// Fills the arena, the scratch and any outputs with NaN.
  void poison(void *const *outputs = nullptr) const;

  /// Unless it is null, `launchSeconds` receives each launch's duration.
  void run(const Bindings &bindings, double *launchSeconds = nullptr);

private:
  using Clock = std::chrono::steady_clock;

  struct Step {
    const Launch *launch;
    size_t firstArgument;
    int64_t firstChunk; ///< Counted from the start of a slice.
    int64_t chunks;
  };

  struct alignas(cacheLine) Counter {
    std::atomic<int64_t> value = 0;
  };

  void bind(const Bindings &bindings, int64_t slice);
  void help(size_t slot) override;
  int64_t runShare(const Step &step, int64_t base, size_t owner, size_t slot);
  void addTimes(Clock::time_point previous, double *launchSeconds) const;

  /// The chunks that have finished, in this run and all before it.
  Counter finished;
  /// For each slot, the chunk after the last that was taken from its shares.
  std::vector<Counter> cursors;

  const Entry &entry;
  ThreadPool &pool;
  size_t scratchStride;
  Buffer ownArena;
  std::byte *arena;
  Buffer scratch;
  std::vector<Step> steps;
  std::vector<void *> arguments;
  /// The places in `arguments` that each run binds.
  std::vector<std::pair<size_t, Argument>> lateArguments;
  /// For each slot and launch.
  std::vector<Clock::time_point> finishTimes;
  int64_t chunksPerSlice = 0;
  /// The number of this slice's first chunk.
  std::atomic<int64_t> sliceStart = 0;
  bool shared = false; ///< Whether any launch has work for a second thread.
  bool timed = false;
};

/// The floating-point operations per second that `pool` reaches in `peak`.
double measurePeak(const Entry &peak, ThreadPool &pool);

} // namespace hc::rt

#endif
