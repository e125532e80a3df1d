// What the rest of the runtime knows of the CPU and of a GPU.
#ifndef HC_CORE_DEVICE_H
#define HC_CORE_DEVICE_H

#include "core/Executor.h"

namespace hc::rt {

/// Must outlive its executors, but not its memory.
class Device {
public:
  virtual ~Device() = default;

  virtual Memory allocate(size_t size) = 0;

  /// Executors that never run at once may share an arena, of the largest size
  /// that they need.
  virtual std::unique_ptr<Executor> load(const Entry &entry, std::byte *packed,
                                         std::byte *arena) = 0;

  /// The host's threads that take part in a run.
  virtual int threads() const = 0;

  /// Floating-point operations per second, or 0 if they cannot be measured.
  virtual double measurePeak() = 0;
};

/// The device that the model was compiled for. With `options.poison`, new
/// memory, and whatever a run may write, first has all of its bits set.
std::unique_ptr<Device> openDevice(const Manifest &manifest,
                                   const hc_options &options);

} // namespace hc::rt

#endif
