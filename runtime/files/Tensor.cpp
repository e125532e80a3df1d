#include "files/Tensor.h"

#include "files/Error.h"

#include <algorithm>

namespace hc::rt {

Encoding encodingOf(hc_dtype dtype) {
  constexpr Encoding encodings[] = {
      {'f', 4}, {'f', 8}, {'i', 4}, {'i', 8}, {'b', 1}};
  return encodings[dtype];
}

void setShape(hc_tensor_info &info, const Shape &shape) {
  info.bytes = countBytes(shape, encodingOf(info.dtype).size, info.name);
  info.rank = shape.size();
  std::ranges::copy(shape, info.shape);
}

size_t countBytes(const Shape &shape, size_t elementSize,
                  std::string_view label) {
  if (shape.size() > HC_MAX_RANK)
    fail(HC_INVALID_FILE, label, " has ", shape.size(),
         " axes, and the limit is ", HC_MAX_RANK);
  // Empty axes are left out, so that every partial product is safe too.
  auto bytes = static_cast<int64_t>(elementSize);
  for (int64_t extent : shape)
    if (extent < 0 ||
        __builtin_mul_overflow(bytes, std::max<int64_t>(extent, 1), &bytes))
      fail(HC_INVALID_FILE, label, " has the impossible shape ",
           formatShape(shape));
  return std::ranges::count(shape, 0) ? 0 : bytes;
}

std::string formatShape(const Shape &shape) {
  std::string extents;
  for (int64_t extent : shape)
    extents += concat(extents.empty() ? "" : ", ", std::to_string(extent));
  return concat("(", extents, shape.size() == 1 ? ",)" : ")");
}

} // namespace hc::rt
