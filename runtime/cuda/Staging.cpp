#include "cuda/Staging.h"

#include <cstring>

namespace hc::rt::cuda {

void poison(void *buffer, size_t size, Handle stream) {
  if (size > 0)
    driver().MemsetD8Async(buffer, 0xFF, size, stream);
}

Staging::Staging(const Gpu &gpu, std::span<const hc_tensor_info> tensors)
    : gpu(gpu), buffers(tensors.size()) {
  for (const hc_tensor_info &tensor : tensors) {
    slots.push_back({tensor});
    if (tensor.bytes > 0 && tensor.bytes <= HC_GPU_ALIGNMENT) {
      slots.back().placeInParcel = hostParcel.size();
      hostParcel.resize(hostParcel.size() + HC_GPU_ALIGNMENT);
    }
  }
}

void *Staging::choose(Slot &slot, void *caller) {
  if (isParcelled(slot)) {
    if (!deviceParcel)
      deviceParcel = gpu.allocate(hostParcel.size());
    return deviceParcel.get() + *slot.placeInParcel;
  }
  if (!onHost && slot.tensor.bytes > 0) {
    // A kernel's fault would end the context for all who share it.
    gpu.checkReaches(caller, slot.tensor.name);
    if (reinterpret_cast<uintptr_t>(caller) % HC_GPU_ALIGNMENT == 0)
      return caller;
  }
  if (!slot.standIn)
    slot.standIn = gpu.allocate(slot.tensor.bytes);
  return slot.standIn.get();
}

void *const *Staging::bind(const void *const *callers, bool callersOnHost) {
  onHost = callersOnHost;
  for (size_t i = 0; i < slots.size(); ++i) {
    slots[i].caller = const_cast<void *>(callers[i]);
    buffers[i] = choose(slots[i], slots[i].caller);
  }
  return buffers.data();
}

bool Staging::isCopiedAlone(size_t index) const {
  const Slot &slot = slots[index];
  return slot.tensor.bytes > 0 && buffers[index] == slot.standIn.get();
}

void Staging::copyIn(Handle stream) {
  const auto &copy =
      onHost ? driver().MemcpyHtoDAsync : driver().MemcpyDtoDAsync;
  for (size_t i = 0; i < slots.size(); ++i) {
    const Slot &slot = slots[i];
    if (isParcelled(slot))
      std::memcpy(&hostParcel[*slot.placeInParcel], slot.caller,
                  slot.tensor.bytes);
    else if (isCopiedAlone(i))
      copy(buffers[i], slot.caller, slot.tensor.bytes, stream);
  }
  if (onHost && deviceParcel)
    copy(deviceParcel.get(), hostParcel.data(), hostParcel.size(), stream);
}

void Staging::poison(Handle stream) const {
  for (size_t i = 0; i < slots.size(); ++i)
    cuda::poison(buffers[i], slots[i].tensor.bytes, stream);
}

void Staging::copyOut(Handle stream) {
  const auto &copy =
      onHost ? driver().MemcpyDtoHAsync : driver().MemcpyDtoDAsync;
  for (size_t i = 0; i < slots.size(); ++i)
    if (isCopiedAlone(i))
      copy(slots[i].caller, buffers[i], slots[i].tensor.bytes, stream);
  if (onHost && deviceParcel)
    copy(hostParcel.data(), deviceParcel.get(), hostParcel.size(), stream);
}

void Staging::finish() const {
  for (const Slot &slot : slots)
    if (isParcelled(slot))
      std::memcpy(slot.caller, &hostParcel[*slot.placeInParcel],
                  slot.tensor.bytes);
}

} // namespace hc::rt::cuda
