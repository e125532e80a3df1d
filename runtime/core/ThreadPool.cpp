#include "core/ThreadPool.h"

#include "files/Error.h"

#include <algorithm>
#include <array>
#include <pthreadpool.h>
#include <sched.h>
#include <unistd.h>

namespace hc::rt {

static size_t chooseSize(int threads) {
  if (threads < 0 || threads > HC_MAX_THREADS)
    fail(HC_INVALID_CALL, "the number of threads is ", threads,
         ", but must be from 0 to ", HC_MAX_THREADS);
  if (threads > 0)
    return threads;
  // The call refuses a mask with fewer bits than the kernel's, up to 8192.
  std::array<cpu_set_t, 8> mask{};
  sched_getaffinity(0, sizeof mask, mask.data());
  return std::clamp(CPU_COUNT_S(sizeof mask, mask.data()), 1, HC_MAX_THREADS);
}

ThreadPool::ThreadPool(int threads)
    : slots(chooseSize(threads)), owner(getpid()),
      pool(pthreadpool_create(slots)) {
  if (!pool)
    throw std::bad_alloc();
}

ThreadPool::~ThreadPool() { pthreadpool_destroy(usablePool()); }

pthreadpool *ThreadPool::usablePool() const {
  return getpid() == owner ? pool : nullptr;
}

void ThreadPool::run(Task task, void *context) {
  currentTask = task;
  currentContext = context;
  handOvers.store(0, std::memory_order_release);
  pthreadpool_parallelize_1d(
      usablePool(),
      [](void *argument, size_t slot) {
        auto &self = *static_cast<ThreadPool *>(argument);
        self.handOvers.load(std::memory_order_acquire);
        self.currentTask(self.currentContext, slot);
        self.handOvers.fetch_add(1, std::memory_order_release);
      },
      this, slots, /*flags=*/0);
  handOvers.load(std::memory_order_acquire);
}

} // namespace hc::rt
