#ifndef HC_CORE_BUFFER_H
#define HC_CORE_BUFFER_H

#include "hc/runtime.h"

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

namespace hc::rt {

/// Zeroed pages straight from the kernel, which gets them back on destruction.
class Buffer {
public:
  explicit Buffer(size_t size);

  std::byte *data() const { return start; }

  /// Makes every float in the buffer NaN.
  void poison() const { poison(start, size); }
  static void poison(void *data, size_t size);

private:
  struct Unmap {
    size_t length;
    void operator()(void *mapping) const;
  };

  std::unique_ptr<void, Unmap> mapping;
  std::byte *start;
  size_t size;
};

/// A zeroed buffer for each of some tensors.
class TensorBuffers {
public:
  explicit TensorBuffers(std::span<const hc_tensor_info> tensors = {});

  void *add(const hc_tensor_info &tensor);

  std::span<void *const> pointers() const { return starts; }
  void *operator[](size_t index) const { return starts[index]; }

private:
  std::vector<Buffer> buffers;
  std::vector<void *> starts;
};

constexpr size_t roundUp(size_t value, size_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

} // namespace hc::rt

#endif
