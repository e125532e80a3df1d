#include "lib/Target/CPU/Cpu.h"

#include "llvm/Support/Threading.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/Triple.h"

#include <unistd.h>

namespace hc {
namespace {

constexpr StringRef x86Features[] = {"avx2",     "fma",     "bmi",
                                     "bmi2",     "avx512f", "avx512vl",
                                     "avx512bw", "avx512dq"};

/// Each architecture's best comes first.
const std::pair<StringRef, Cpu> cpus[] = {
    {"avx512",
     {"x86_64",
      x86Features,
      "skylake-avx512",
      {.vectorBytes = 64, .registers = 32, .l2Bytes = 1 << 20}}},
    {"avx2", {"x86_64", ArrayRef(x86Features).take_front(4), "x86-64-v3", {}}},
    {"sse2", {"x86_64", {}, "generic", {.vectorBytes = 16, .registers = 15}}},
    {"neon", {"aarch64", {}, "generic", {.vectorBytes = 16, .registers = 32}}},
};

std::optional<Cpu> findHost() {
  llvm::Triple triple(llvm::sys::getProcessTriple());
  llvm::StringMap<bool> present = llvm::sys::getHostCPUFeatures();
  for (auto [name, cpu] : cpus) {
    if (cpu.arch != triple.getArchName() ||
        !llvm::all_of(cpu.features,
                      [&](StringRef f) { return present.lookup(f); }))
      continue;
    cpu.tuning = llvm::sys::getHostCPUName();
    // Some systems do not know their caches, and answer 0.
    if (int64_t bytes = sysconf(_SC_LEVEL2_CACHE_SIZE); bytes > 0)
      cpu.machine.l2Bytes = bytes;
    // A large last level is shared with many other cores.
    if (int64_t bytes = sysconf(_SC_LEVEL3_CACHE_SIZE); bytes > 0)
      cpu.machine.l3Bytes = std::min<int64_t>(bytes, 32 << 20);
    return cpu;
  }
  return std::nullopt;
}

} // namespace

FailureOr<Cpu> findCpu(Location loc, StringRef name, int threads) {
  std::optional<Cpu> found = name == "host" ? findHost() : std::nullopt;
  for (const auto &[known, cpu] : cpus)
    if (known == name)
      found = cpu;
  if (!found)
    return emitError(loc, "cannot compile for the CPU '")
           << name << "'; choose host, sse2, avx2, avx512 or neon";
  found->machine.threads =
      threads > 0 ? threads
                  : llvm::hardware_concurrency().compute_thread_count();
  return *found;
}

} // namespace hc
