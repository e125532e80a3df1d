// What the cost model knows about a processor.

#ifndef HC_SCHEDULE_MACHINE_H
#define HC_SCHEDULE_MACHINE_H

#include <cstdint>

namespace hc {

struct Machine {
  int64_t vectorBytes = 32, registers = 16, threads = 1;
  /// On a GPU, each thread of a block of so many has one unit of work.
  int64_t blockThreads = 0;
  int64_t l1Bytes = 32 << 10, l2Bytes = 512 << 10, l3Bytes = 16 << 20;

  /// Whether a model with so many bytes of packed weights finds them in the
  /// cache from one call to the next.
  bool keeps(double weightBytes) const {
    return weightBytes < 0.6 * double(l3Bytes);
  }
};

} // namespace hc

#endif
