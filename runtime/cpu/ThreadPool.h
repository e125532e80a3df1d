// Lends each call a team of threads.
//
// Models that take turns, as a forward and a backward pass do, get the same
// team. With a team each, the one that is still awake would take cores from the
// one that is at work. Calls that overlap get different teams.
#ifndef HC_CPU_THREADPOOL_H
#define HC_CPU_THREADPOOL_H

#include "cpu/Team.h"

#include <memory>

namespace hc::rt {

/// Pools share their teams if they have one size, and were made by threads that
/// may run on the same CPUs. The last of them ends the threads.
class ThreadPool {
public:
  struct GiveBack {
    void operator()(Team *team) const { team->isTaken = false; }
  };
  using Loan = std::unique_ptr<Team, GiveBack>;
  struct Teams;

  /// 0 asks for a thread for each CPU that the caller may run on.
  explicit ThreadPool(int threads);

  /// The caller's thread counts.
  size_t size() const { return slots; }

  Loan borrow();

private:
  size_t slots;
  std::shared_ptr<Teams> teams;
};

} // namespace hc::rt

#endif
