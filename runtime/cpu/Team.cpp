#include "cpu/Team.h"

#include "files/Error.h"

#include <chrono>

namespace hc::rt {
namespace {

/// A thread stays awake this long, so that calls in a loop find it ready.
constexpr std::chrono::microseconds wakefulness{500};

/// Linux tends to wake a thread on the core of the one that woke it, and may
/// leave the two there for many milliseconds. This fails, harmlessly, if the
/// thread is allowed no other core.
void leaveCpu(int cpu) {
  CpuMask allowed = allowedCpus(), others = allowed;
  CPU_CLR_S(cpu, sizeof others, others.data());
  if (sched_setaffinity(0, sizeof others, others.data()) == 0)
    sched_setaffinity(0, sizeof allowed, allowed.data());
}

} // namespace

CpuMask allowedCpus() {
  CpuMask mask{};
  sched_getaffinity(0, sizeof mask, mask.data());
  return mask;
}

void Backoff::wait() {
  if (spinsLeft == 0) {
    sched_yield();
    return;
  }
  --spinsLeft;
#if defined(__x86_64__)
  __builtin_ia32_pause();
#else
  asm volatile("yield");
#endif
}

Team::Team(size_t slots, const CpuMask &cpus) : inside(slots) {
  workers.reserve(slots - 1);
  start();
  // The caller may be pinned to one of them.
  for (pthread_t worker : workers)
    pthread_setaffinity_np(worker, sizeof cpus, cpus.data());
}

Team::~Team() { stop(); }

/// These are not std::threads, since a child could neither join nor destroy
/// its copies of those.
void Team::start() {
  stopping = false;
  lastSlot = 0;
  auto enter = [](void *team) -> void * {
    static_cast<Team *>(team)->serve();
    return nullptr;
  };
  while (workers.size() + 1 < inside.size()) {
    pthread_t worker{};
    if (int error = pthread_create(&worker, nullptr, enter, this)) {
      stop();
      fail(HC_OUT_OF_MEMORY, "cannot start ", inside.size(),
           " threads: ", std::generic_category().message(error));
    }
    workers.push_back(worker);
  }
}

void Team::stop() {
  stopping = true;
  ++invitations;
  invitations.notify_all();
  for (pthread_t worker : workers)
    pthread_join(worker, nullptr);
  workers.clear();
}

void Team::forgetThreads() {
  workers.clear();
  current = nullptr;
  for (Whereabouts &worker : inside)
    worker.job = nullptr;
  isTaken = false;
}

void Team::invite(Job &job) {
  if (workers.size() + 1 < inside.size())
    start();
  current = &job;
  callerCpu.store(sched_getcpu(), std::memory_order_relaxed);
  ++invitations;
  invitations.notify_all();
}

void Team::dismiss(Job &job) {
  Job *expected = &job;
  current.compare_exchange_strong(expected, nullptr);
  for (Whereabouts &worker : inside)
    for (Backoff backoff; worker.job == &job;)
      backoff.wait();
}

void Team::serve() {
  using Clock = std::chrono::steady_clock;
  size_t slot = ++lastSlot;
  for (unsigned seen = 0; !stopping;) {
    Clock::time_point bedtime = Clock::now() + wakefulness;
    for (Backoff backoff; invitations == seen && Clock::now() < bedtime;)
      backoff.wait();
    if (stopping)
      return;
    invitations.wait(seen);
    seen = invitations;
    if (int cpu = sched_getcpu(); cpu >= 0 && cpu == callerCpu)
      leaveCpu(cpu);
    // Whoever dismisses the job either sees this thread in it, or keeps it out.
    Job *job = inside[slot].job = current.load();
    if (job && job == current)
      job->help(slot);
    inside[slot].job = nullptr;
  }
}

} // namespace hc::rt
