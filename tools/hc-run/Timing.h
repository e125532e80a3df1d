// --benchmark and --profile. Both repeat the feed's staged batch for `seconds`.
#ifndef HC_RUN_TIMING_H
#define HC_RUN_TIMING_H

#include "Feed.h"

#include <chrono>

namespace hc::rt {

class Stopwatch {
public:
  double seconds() const {
    return std::chrono::duration<double>(Clock::now() - start).count();
  }

private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start = Clock::now();
};

void printBenchmark(const Model &model, Context &context, const Feed &feed,
                    double seconds, double loadSeconds);

void printProfile(const Model &model, Context &context, const Feed &feed,
                  double seconds);

} // namespace hc::rt

#endif
