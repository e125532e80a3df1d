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
#ifndef HC_CPU_CPUEXECUTOR_H
#define HC_CPU_CPUEXECUTOR_H

#include "core/Buffer.h"
#include "core/Executor.h"
#include "cpu/ThreadPool.h"

#include <chrono>

namespace hc::rt {

class CpuExecutor final : public Executor, Team::Job {
public:
  /// With `poisons`, each run first fills the arena, the scratch and the
  /// outputs with NaN.
  CpuExecutor(const Entry &entry, ThreadPool &pool, std::byte *packed,
              std::byte *arena, bool poisons = false);
  ~CpuExecutor() override { changeTeam(nullptr); }

  void run(const Bindings &bindings, double *launchSeconds) override;
  void enqueue(const Bindings &bindings, void *stream) override;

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

  void changeTeam(Team *next);
  void poison(void *const *outputs) const;
  void bind(const Bindings &bindings, int64_t slice);
  void help(size_t slot) override { walk(slot, nullptr); }
  void walk(size_t slot, Watcher *watcher);
  int64_t runShare(const Step &step, int64_t base, size_t owner, size_t slot);
  void addTimes(Clock::time_point previous, double *launchSeconds) const;

  /// The chunks that have finished, in this run and all before it.
  Counter finished;
  /// For each slot, the chunk after the last that was taken from its shares.
  std::vector<Counter> cursors;

  ThreadPool &pool;
  /// The last that was invited.
  Team *team = nullptr;
  size_t scratchStride;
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
  bool poisons;
};

} // namespace hc::rt

#endif
