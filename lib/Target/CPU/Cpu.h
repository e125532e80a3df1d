// The processors for which code can be generated.

#ifndef HC_TARGET_CPU_CPU_H
#define HC_TARGET_CPU_CPU_H

#include "dialect/Dialect.h"
#include "lib/Schedule/Machine.h"

namespace hc {

struct Cpu {
  /// x86_64 or aarch64.
  StringRef arch;
  /// All that the code may use beyond the architecture's baseline. The runtime
  /// checks for these, so a model runs on any processor that has them.
  ArrayRef<StringRef> features;
  /// LLVM's name of the processor whose instruction timings apply.
  StringRef tuning;
  Machine machine;
};

/// `name` is host, sse2, avx2, avx512 or neon. With 0 `threads`, plans for the
/// cores on which this process may run.
FailureOr<Cpu> findCpu(Location loc, StringRef name, int threads);

} // namespace hc

#endif
