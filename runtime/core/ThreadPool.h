#ifndef HC_CORE_THREADPOOL_H
#define HC_CORE_THREADPOOL_H

#include <atomic>
#include <cstddef>
#include <sys/types.h>

struct pthreadpool;

namespace hc::rt {

/// Two lines, since Intel's prefetcher fetches them in pairs.
inline constexpr size_t cacheLine = 128;

/// The caller's thread and `size() - 1` others.
class ThreadPool {
public:
  using Task = void (*)(void *context, size_t slot);

  /// 0 asks for a thread for each CPU that the caller may run on.
  explicit ThreadPool(int threads);
  ThreadPool(const ThreadPool &) = delete;
  ThreadPool &operator=(const ThreadPool &) = delete;
  ~ThreadPool();

  size_t size() const { return slots; }

  /// Runs `task` once for each slot. One thread may run several slots in turn,
  /// so no task may wait for another to start.
  void run(Task task, void *context);

private:
  /// The child of a fork has none of the threads.
  pthreadpool *usablePool() const;

  /// pthreadpool orders memory itself, but ThreadSanitizer cannot see into it.
  /// Every hand-over therefore also passes through this counter.
  std::atomic<unsigned> handOvers = 0;
  Task currentTask = nullptr;
  void *currentContext = nullptr;
  size_t slots;
  pid_t owner;
  pthreadpool *pool;
};

} // namespace hc::rt

#endif
