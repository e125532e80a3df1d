// The two views of a tensor: hc_tensor_info is what a model computes with, and
// StoredTensor is what a file holds.
#ifndef HC_FILES_TENSOR_H
#define HC_FILES_TENSOR_H

#include "hc/runtime.h"

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace hc::rt {

using Shape = std::vector<int64_t>;

/// Indexed by hc_algebra and hc_dtype.
inline constexpr std::array algebraNames{"real", "complex", "dual", "double"};
inline constexpr std::array dtypeNames{"f32", "f64", "i32", "i64", "bool"};

/// An element type as NumPy spells it: 'f'loat, 'c'omplex, 'i'nteger,
/// 'u'nsigned or 'b'oolean, and a size in bytes. bfloat16 is the kind 'B'.
struct Encoding {
  char kind = 0;
  size_t size = 0;

  bool isComplex() const { return kind == 'c'; }
  bool operator==(const Encoding &) const = default;
};

struct StoredTensor {
  std::string label;    ///< Names the tensor and its file in messages.
  std::string typeName; ///< The file's word for the encoding.
  Encoding encoding;
  Shape shape;
  std::string_view data;
  std::string algebra; ///< Empty unless the file records it.
  bool bigEndian = false;
  bool columnMajor = false;
};

/// A tensor to write.
struct TensorData {
  hc_tensor_info info;
  const void *data;

  std::string_view bytes() const {
    return {static_cast<const char *>(data), info.bytes};
  }
};

Encoding encodingOf(hc_dtype dtype);

inline Shape shapeOf(const hc_tensor_info &info) {
  return {info.shape, info.shape + info.rank};
}

inline size_t countScalars(const hc_tensor_info &info) {
  return info.bytes / encodingOf(info.dtype).size;
}

/// The scalars in one sample of a batched tensor.
inline size_t countRowScalars(const hc_tensor_info &info) {
  return countScalars(info) / info.shape[0];
}

inline size_t countRowBytes(const hc_tensor_info &info) {
  return info.bytes / info.shape[0];
}

/// Sets the rank, the shape and the size in bytes.
void setShape(hc_tensor_info &info, const Shape &shape);

/// Fails, naming `label`, on a negative extent, too many axes or an overflow.
size_t countBytes(const Shape &shape, size_t elementSize,
                  std::string_view label);

/// As Python prints a tuple.
std::string formatShape(const Shape &shape);

/// Calls `visitor` with a value of the C++ type of `dtype`.
template <typename Visitor> void visitDtype(hc_dtype dtype, Visitor visitor) {
  switch (dtype) {
  case HC_F32:
    return visitor(float{});
  case HC_F64:
    return visitor(double{});
  case HC_I32:
    return visitor(int32_t{});
  case HC_I64:
    return visitor(int64_t{});
  case HC_BOOL:
    return visitor(bool{});
  }
}

} // namespace hc::rt

#endif
