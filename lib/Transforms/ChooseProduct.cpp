// The passes that name a product. They only record the choice: the conversion
// to linalg expands every scheme.

#include "lib/Passes.h"

namespace hc {
#define GEN_PASS_DEF_GROUPCONVOLUTIONS
#define GEN_PASS_DEF_KARATSUBA
#include "lib/Passes.h.inc"

bool isHypercomplexLayer(Operation *op) {
  return isa<ConvOp, ConvTransposeOp, ConvFilterOp, DenseOp, MatmulOp>(op) &&
         Element::of(op->getOperand(0)).parts() == 2 &&
         Element::of(op->getOperand(1)).parts() == 2;
}

namespace {

LogicalResult setProduct(ModuleOp module, StringRef product,
                         function_ref<bool(Element)> applies) {
  if (failed(ensureGraph(module)))
    return failure();
  module.walk([&](Operation *op) {
    if (isHypercomplexLayer(op) && !op->hasAttr("product") &&
        applies(Element::of(op->getResult(0))))
      op->setAttr("product", StringAttr::get(op->getContext(), product));
  });
  return success();
}

struct GroupConvolutionsPass
    : impl::GroupConvolutionsBase<GroupConvolutionsPass> {
  void runOnOperation() override {
    if (failed(setProduct(getOperation(), "grouped",
                          [](Element element) { return !element.diagonal; })))
      signalPassFailure();
  }
};

struct KaratsubaPass : impl::KaratsubaBase<KaratsubaPass> {
  void runOnOperation() override {
    if (failed(setProduct(getOperation(), "karatsuba", [](Element element) {
          return element.algebra == Algebra::Complex;
        })))
      signalPassFailure();
  }
};

} // namespace
} // namespace hc
