#ifndef HC_PAIRNET_PARALLEL_H
#define HC_PAIRNET_PARALLEL_H

#include "cpu/ThreadPool.h"

#include <exception>
#include <functional>

namespace hc::pairnet {

/// Calls `body` with each index below `count`: on the pool's threads, or with
/// no pool on the caller's. Rethrows the failure with the lowest index.
inline void parallelFor(rt::ThreadPool *pool, int64_t count,
                        const std::function<void(int64_t)> &body) {
  struct Loop final : rt::Team::Job {
    Loop(int64_t count, const std::function<void(int64_t)> &body)
        : body(body), failures(count) {}

    void help(size_t) override {
      for (int64_t i = next++; i < std::ssize(failures); i = next++) {
        try {
          body(i);
        } catch (...) {
          failures[i] = std::current_exception();
        }
      }
    }

    const std::function<void(int64_t)> &body;
    std::vector<std::exception_ptr> failures;
    std::atomic<int64_t> next = 0;
  } loop(count, body);

  rt::ThreadPool::Loan team = pool && count > 1 ? pool->borrow() : nullptr;
  if (team)
    team->invite(loop);
  loop.help(0);
  if (team)
    team->dismiss(loop);
  for (const std::exception_ptr &failure : loop.failures)
    if (failure)
      std::rethrow_exception(failure);
}

} // namespace hc::pairnet

#endif
