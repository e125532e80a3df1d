#include "cpu/ThreadPool.h"

#include "files/Error.h"

#include <algorithm>
#include <list>
#include <mutex>

namespace hc::rt {

struct ThreadPool::Teams {
  size_t slots;
  CpuMask cpus;
  std::list<Team> list;
};

namespace {

/// Guards `everyPool` and the list in each.
std::mutex mutex;
/// Never destroyed, since a static object may yet make a context or fork.
auto &everyPool = *new std::vector<std::weak_ptr<ThreadPool::Teams>>;

void startChild() {
  for (const auto &pool : everyPool)
    if (auto teams = pool.lock())
      std::ranges::for_each(teams->list, &Team::forgetThreads);
  mutex.unlock();
}

[[maybe_unused]] const int watchesForks =
    pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, startChild);

size_t chooseSize(int threads) {
  if (threads < 0 || threads > HC_MAX_THREADS)
    fail(HC_INVALID_CALL, "the number of threads is ", threads,
         ", but must be from 0 to ", HC_MAX_THREADS);
  if (threads > 0)
    return threads;
  CpuMask mask = allowedCpus();
  return std::clamp(CPU_COUNT_S(sizeof mask, mask.data()), 1, HC_MAX_THREADS);
}

} // namespace

ThreadPool::ThreadPool(int threads) : slots(chooseSize(threads)) {
  CpuMask cpus = allowedCpus();
  std::lock_guard lock(mutex);
  std::erase_if(everyPool, [](const auto &pool) { return pool.expired(); });
  for (const auto &pool : everyPool) {
    teams = pool.lock();
    if (teams && teams->slots == slots &&
        CPU_EQUAL_S(sizeof cpus, cpus.data(), teams->cpus.data()))
      return;
  }
  teams = std::make_shared<Teams>();
  teams->slots = slots;
  teams->cpus = cpus;
  teams->list.emplace_back(slots, teams->cpus);
  everyPool.push_back(teams);
}

ThreadPool::Loan ThreadPool::borrow() {
  std::lock_guard lock(mutex);
  auto idle = std::ranges::find_if(teams->list,
                                   [](Team &team) { return !team.isTaken; });
  Team &team = idle == teams->list.end()
                   ? teams->list.emplace_back(slots, teams->cpus)
                   : *idle;
  team.isTaken = true;
  return Loan(&team);
}

} // namespace hc::rt
