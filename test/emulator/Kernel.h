#ifndef HC_TEST_EMULATOR_KERNEL_H
#define HC_TEST_EMULATOR_KERNEL_H

#include "Block.h"

#include <chrono>
#include <map>
#include <memory>
#include <string>

namespace hc::emulator {

/// Compiled for the host at its first launch, without optimisation, and again
/// with it if it then runs for long enough to repay that.
class Kernel {
public:
  Kernel(std::shared_ptr<const std::vector<char>> bitcode, std::string name,
         size_t parameters)
      : parameters(parameters), bitcode(std::move(bitcode)),
        name(std::move(name)) {}

  void launch(unsigned blocks, unsigned threads, size_t sharedBytes,
              void *const *arguments);

  size_t parameters;

private:
  using Clock = std::chrono::steady_clock;

  void compile(bool optimize);

  std::shared_ptr<const std::vector<char>> bitcode;
  std::string name;
  Block block{};
  bool isOptimized = false;
  Clock::duration compileTime{};
  Clock::duration runTime{};
};

using Kernels = std::map<std::string, std::shared_ptr<Kernel>>;

/// Takes the bitcode of a module for NVPTX, in base64.
Kernels loadKernels(std::string_view encoded);

} // namespace hc::emulator

#endif
