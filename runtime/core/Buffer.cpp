#include "core/Buffer.h"

#include "files/Error.h"

#include <algorithm>
#include <sys/mman.h>

namespace hc::rt {

static constexpr size_t hugePage = size_t{2} << 20;

Buffer::Buffer(size_t size) : mapping(nullptr, Unmap{}), size(size) {
  // Below half a huge page, the waste outweighs the saved faults and TLB
  // misses.
  bool huge = size >= hugePage / 2;
  size_t used = huge ? roundUp(size, hugePage) : std::max<size_t>(size, 1);
  size_t length = huge ? used + hugePage : used;
  void *pages = mmap(nullptr, length, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED)
    fail(HC_OUT_OF_MEMORY, "cannot allocate ", size, " bytes");
  mapping = {pages, Unmap{length}};
  if (huge) {
    std::align(hugePage, used, pages, length);
    // Only advice: a kernel without huge pages refuses it.
    madvise(pages, used, MADV_HUGEPAGE);
  }
  start = static_cast<std::byte *>(pages);
}

void Buffer::poison(void *data, size_t size) {
  std::fill_n(static_cast<std::byte *>(data), size, std::byte{0xFF});
}

void Buffer::Unmap::operator()(void *mapping) const { munmap(mapping, length); }

TensorBuffers::TensorBuffers(std::span<const hc_tensor_info> tensors) {
  for (const hc_tensor_info &tensor : tensors)
    add(tensor);
}

void *TensorBuffers::add(const hc_tensor_info &tensor) {
  return starts.emplace_back(buffers.emplace_back(tensor.bytes).data());
}

} // namespace hc::rt
