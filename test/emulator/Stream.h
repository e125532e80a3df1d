#ifndef HC_TEST_EMULATOR_STREAM_H
#define HC_TEST_EMULATOR_STREAM_H

#include <deque>
#include <functional>

namespace hc::emulator {

/// Does its work as late as CUDA allows: only when something waits for it.
class Stream {
public:
  /// Returns the position after `work`.
  size_t add(std::function<void()> work) {
    queue.push_back(std::move(work));
    return done + queue.size();
  }

  bool hasReached(size_t position) const { return done >= position; }

  void runUntil(size_t position) {
    while (!hasReached(position)) {
      std::function<void()> work = std::move(queue.front());
      queue.pop_front();
      ++done;
      work();
    }
  }

  void finish() { runUntil(done + queue.size()); }

private:
  std::deque<std::function<void()>> queue;
  size_t done = 0;
};

} // namespace hc::emulator

#endif
