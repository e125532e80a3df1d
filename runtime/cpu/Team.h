// Threads that help the caller if they can, and that it never waits for.
//
// Library pools end a call when every thread has reported back. With one core
// taken by another process, that turned a 0.03 ms run into one of 8 ms.
#ifndef HC_CPU_TEAM_H
#define HC_CPU_TEAM_H

#include <array>
#include <atomic>
#include <cstddef>
#include <pthread.h>
#include <sched.h>
#include <vector>

namespace hc::rt {

/// Two lines, since Intel's prefetcher fetches them in pairs.
inline constexpr size_t cacheLine = 128;

/// The kernel refuses a mask with fewer bits than its own, up to 8192.
using CpuMask = std::array<cpu_set_t, 8>;
/// Those of the calling thread.
CpuMask allowedCpus();

/// Spins for some tens of microseconds, and then yields the core at each call.
class Backoff {
public:
  void wait();

private:
  int spinsLeft = 1024;
};

/// A thread for each slot but 0, which is the caller's.
class Team {
public:
  class Job {
  public:
    /// May be called late, or never, for any slot from 1 up.
    virtual void help(size_t slot) = 0;

  protected:
    ~Job() = default;
  };

  Team(size_t slots, const CpuMask &cpus);
  Team(const Team &) = delete;
  Team &operator=(const Team &) = delete;
  ~Team();

  /// Asks each of the other threads to help with `job` once.
  void invite(Job &job);

  /// Returns once no thread is in `job` or will enter it uninvited. Meanwhile
  /// the team may be at other work.
  void dismiss(Job &job);

  /// For the child of a fork, which starts its own when it first has work for
  /// them.
  void forgetThreads();

  std::atomic<bool> isTaken = false;

private:
  struct alignas(cacheLine) Whereabouts {
    std::atomic<Job *> job = nullptr;
  };

  void start();
  void serve();
  void stop();

  std::vector<pthread_t> workers;
  /// For each slot.
  std::vector<Whereabouts> inside;
  std::atomic<size_t> lastSlot = 0;

  alignas(cacheLine) std::atomic<unsigned> invitations = 0;
  std::atomic<Job *> current = nullptr;
  std::atomic<int> callerCpu = -1;
  std::atomic<bool> stopping = false;
};

} // namespace hc::rt

#endif
