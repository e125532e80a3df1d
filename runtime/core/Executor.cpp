#include "core/Executor.h"

namespace hc::rt {

void *Executor::locate(const Argument &argument, const Bindings &bindings,
                       int64_t slice) const {
  size_t position = argument.position;
  auto within = [&](const void *buffer, const hc_tensor_info &tensor) {
    size_t offset = argument.offset;
    if (slice > 0 && tensor.batched)
      offset += tensor.bytes / entry.slices * slice;
    return static_cast<std::byte *>(const_cast<void *>(buffer)) + offset;
  };
  switch (argument.space) {
  case Space::Arena:
    return arena + position;
  case Space::Packed:
    return packed + position;
  case Space::Input:
    return within(bindings.inputs[position], entry.inputs[position]);
  case Space::Output:
    return within(bindings.outputs[position], entry.outputs[position]);
  case Space::Parameter:
    break;
  }
  return const_cast<void *>(bindings.parameters[position]);
}

} // namespace hc::rt
