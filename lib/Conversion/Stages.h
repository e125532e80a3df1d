// The conversion marks the generics of a layer with a `stage` attribute, so
// that a back end need not rediscover their structure. The marks change no op's
// meaning. A convolution is
//
//   data:    window -> transform* -> [planes] --+
//   weights: window -> transform* --------------+-> products -> [combine]
//       -> transform* -> scatter -> [slice] -> finish
//
// with these tensors between `window` and `scatter`:
//
//   data     (row,    group, point..., piece..., input)
//   weights  (output, group, point..., piece..., input)
//   results  (row,    group, point..., output)
//
// A row is one tile of one sample. There is a point axis for each transformed
// spatial axis, and a piece axis for each whose filter has several pieces.
//
// In `hc.conv_filter` the roles change places: a row is one piece of one input,
// the products are summed over samples and tiles, and the convolution's output
// stands for the weights.

#ifndef HC_CONVERSION_STAGES_H
#define HC_CONVERSION_STAGES_H

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Operation.h"

namespace hc {

inline constexpr llvm::StringLiteral stageAttr = "stage";
/// The user's name for the layer of which a generic is a part.
inline constexpr llvm::StringLiteral layerAttr = "layer";
/// On a pool whose windows lie side by side with no padding: their sizes.
inline constexpr llvm::StringLiteral poolAttr = "pool";
/// On a window whose vectors hold pixels, not channels: how many outputs share
/// their inputs.
inline constexpr llvm::StringLiteral pixelsAttr = "pixels";
/// On `products`, or a layer's window: the scheme in words.
inline constexpr llvm::StringLiteral schemeAttr = "scheme";
/// On `gather`, `scatter_add` and `scan`.
inline constexpr llvm::StringLiteral axisAttr = "axis";

namespace stage {
/// Reads its inputs through a sliding window. Pools have this mark too.
inline constexpr llvm::StringLiteral window = "window";
/// Multiplies one point axis by a matrix. The inputs are the planes, the
/// matrix's real part and, if it has one, its imaginary part.
inline constexpr llvm::StringLiteral transform = "transform";
/// Adds components to make further operands of the products.
inline constexpr llvm::StringLiteral planes = "planes";
/// Sums over pieces and inputs. Each `arith.mulf` of its body is one product.
inline constexpr llvm::StringLiteral products = "products";
/// Adds accumulators to make components.
inline constexpr llvm::StringLiteral combine = "combine";
/// Puts tiles in their places. The last ones may overhang the result.
inline constexpr llvm::StringLiteral scatter = "scatter";
/// Adds the bias, if any.
inline constexpr llvm::StringLiteral finish = "finish";

// These are no part of a layer.

/// Reads its last input, and then the others at that place along `axis`.
inline constexpr llvm::StringLiteral gather = "gather";
/// Sums, for each place along `axis`, the inputs whose last input is that
/// place. A back end adds each where it belongs, and compares nothing.
inline constexpr llvm::StringLiteral scatterAdd = "scatter_add";
/// Sums, for each place along `axis`, the inputs up to that place. A back end
/// carries the sum along.
inline constexpr llvm::StringLiteral scan = "scan";
/// Computes all outputs of a short Fourier transform at once, from inputs that
/// it reads once each.
inline constexpr llvm::StringLiteral butterfly = "butterfly";
/// Copies the concatenation of a butterfly's outputs. A back end evaluates one
/// element of each piece together, so that they share the butterfly.
inline constexpr llvm::StringLiteral pass = "pass";
} // namespace stage

inline llvm::StringRef stageOf(mlir::Operation *op) {
  auto mark = op ? op->getAttrOfType<mlir::StringAttr>(stageAttr) : nullptr;
  return mark ? mark.getValue() : "";
}

inline int64_t outputsAlongPixels(mlir::Operation *op) {
  auto count = op->getAttrOfType<mlir::IntegerAttr>(pixelsAttr);
  return count ? count.getInt() : 0;
}

inline size_t markedAxis(mlir::Operation *op) {
  return op->getAttrOfType<mlir::IntegerAttr>(axisAttr).getInt();
}

} // namespace hc

#endif
