// IDX, the format of MNIST: two zero bytes, a type code, the rank, each extent
// in four bytes, and the data. Everything is big-endian.
#include "files/Formats.h"

namespace hc::rt {

static Encoding encodingOfCode(char code) {
  switch (code) {
  case 0x08:
    return {'u', 1};
  case 0x09:
    return {'i', 1};
  case 0x0B:
    return {'i', 2};
  case 0x0C:
    return {'i', 4};
  case 0x0D:
    return {'f', 4};
  case 0x0E:
    return {'f', 8};
  default:
    return {};
  }
}

/// A rank of 0 would be the top byte of a safetensors header's length.
bool isIdx(std::string_view bytes) {
  return bytes.size() >= 4 && bytes[0] == 0 && bytes[1] == 0 &&
         encodingOfCode(bytes[2]).size != 0 && bytes[3] != 0;
}

StoredTensor readIdx(const InputFile &file) {
  StoredTensor tensor{.label = file.path(),
                      .encoding = encodingOfCode(file.bytes()[2]),
                      .bigEndian = true};
  size_t rank = file.headerField(3, 1);
  for (size_t axis = 0; axis < rank; ++axis)
    tensor.shape.push_back(static_cast<int64_t>(
        file.headerField(4 + 4 * axis, 4, /*bigEndian=*/true)));
  takeRest(file, 4 + 4 * rank, tensor);
  return tensor;
}

} // namespace hc::rt
