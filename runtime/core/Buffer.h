#ifndef HC_CORE_BUFFER_H
#define HC_CORE_BUFFER_H

#include <cstddef>
#include <memory>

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

constexpr size_t roundUp(size_t value, size_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

} // namespace hc::rt

#endif
