#ifndef HC_CUDA_STAGING_H
#define HC_CUDA_STAGING_H

#include "cuda/Gpu.h"

namespace hc::rt::cuda {

/// The buffers that kernels get for a list of the caller's tensors. Those of
/// the host, and those of the device that are not aligned, have a stand-in,
/// which is allocated when it is first needed. Every call needs a scope.
///
/// A copy costs microseconds however small it is, and a training step takes ten
/// scalars, so the host's small tensors travel together.
class Staging {
public:
  Staging(const Gpu &gpu, std::span<const hc_tensor_info> tensors);

  /// Chooses the buffers for the caller's, which must last until `finish`.
  void *const *bind(const void *const *callers, bool onHost);

  void copyIn(Handle stream);
  void poison(Handle stream) const;
  void copyOut(Handle stream);
  /// Completes `copyOut` to the host, once its stream has been synchronised.
  void finish() const;

private:
  struct Slot {
    hc_tensor_info tensor;
    std::optional<size_t> placeInParcel;
    Memory standIn;
    void *caller = nullptr;
  };

  void *choose(Slot &slot, void *caller);
  bool isParcelled(const Slot &slot) const {
    return onHost && slot.placeInParcel;
  }
  bool isCopiedAlone(size_t index) const;

  const Gpu &gpu;
  std::vector<Slot> slots;
  std::vector<void *> buffers;
  std::vector<std::byte> hostParcel;
  Memory deviceParcel;
  bool onHost = false;
};

/// Makes every float in a device's buffer NaN.
void poison(void *buffer, size_t size, Handle stream);

} // namespace hc::rt::cuda

#endif
