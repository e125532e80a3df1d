#include "lib/Passes.h"
#include "lib/Transforms/Decompose.h"

namespace hc {
#define GEN_PASS_DEF_FOLDBATCHNORM
#include "lib/Passes.h.inc"

namespace {

/// The layer into which `norm` can fold, if any.
Operation *findLayer(BatchNormOp norm) {
  Operation *layer = norm.getInput().getDefiningOp();
  // A dense layer's outputs are the norm's channels only with two axes.
  bool fits = isa_and_present<ConvOp>(layer) ||
              (isa_and_present<DenseOp>(layer) && shapeOf(norm).size() == 2);
  // Split and whitening norms are no products in the algebra.
  if (!fits || !layer->hasOneUse() || Options(norm).norm() >= NormKind::Split)
    return nullptr;
  bool widens = Element::of(norm.getScale()).parts() >
                Element::of(layer->getOperand(1)).parts();
  return widens ? nullptr : layer;
}

void fold(BatchNormOp norm, Operation *layer) {
  ImplicitLocOpBuilder builder(norm.getLoc(), norm);
  Term weight{&builder, layer->getOperand(1)};
  Term factor = normFactor(weight.sibling(norm.getScale()),
                           weight.sibling(norm.getVariance()), norm);
  weight = weight * factor.unsqueeze(weight.rank());
  Term centre = weight.sibling(norm.getMean());
  if (layer->getNumOperands() == 3)
    centre = centre - weight.sibling(layer->getOperand(2));
  Term bias = weight.sibling(norm.getShift()) - factor * centre;

  layer->moveBefore(norm);
  layer->setOperands({layer->getOperand(0), weight.value, bias.value});
  layer->getResult(0).setType(norm.getType());
  norm.replaceAllUsesWith(layer);
  norm.erase();
}

struct FoldBatchNormPass : impl::FoldBatchNormBase<FoldBatchNormPass> {
  void runOnOperation() override {
    if (failed(ensureGraph(getOperation())))
      return signalPassFailure();
    getOperation().walk([](BatchNormOp norm) {
      if (Operation *layer = findLayer(norm))
        fold(norm, layer);
    });
  }
};

} // namespace
} // namespace hc
