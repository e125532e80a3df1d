// The back end for NVIDIA's GPUs.

#ifndef HC_TARGET_NVPTX_GPU_H
#define HC_TARGET_NVPTX_GPU_H

#include "lib/Codegen/Target.h"
#include "lib/Target/CPU/Cpu.h"

namespace hc {

enum class GpuProducts { Best, Fma, Tensor };

struct GpuOptions {
  std::string chip = "sm_80";
  /// The factors of a product may be rounded to TF32.
  bool tf32 = false;
  GpuProducts products = GpuProducts::Best;
  /// The name of the tile for all layers, or empty to choose for each.
  std::string tile;
  bool embedBitcode = false;
};

struct Chip {
  /// Ten times the compute capability.
  int number;
  /// Of the largest card that has the chip.
  int64_t multiprocessors;
  /// Whether three TF32 products take less time than one of f32.
  bool hasFastTensors;

  std::string name() const { return "sm_" + std::to_string(number); }
};

/// Ten times the version of the PTX that is written.
inline constexpr int ptxVersion = 80;

/// `host` will load the model. Reports a bad option, and then returns null.
std::unique_ptr<Target> createGpuTarget(Location loc, const GpuOptions &options,
                                        const Cpu &host);

/// Returns all the kernels as one module of LLVM IR, or else of PTX.
FailureOr<std::string>
lowerForGpu(Location loc, MutableArrayRef<OwningOpRef<ModuleOp>> kernels,
            const Chip &chip, bool asLLVM, bool embedBitcode);

} // namespace hc

#endif
