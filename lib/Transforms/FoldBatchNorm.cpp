#include "dialect/Options.h"
#include "lib/Passes.h"

namespace hc {
#define GEN_PASS_DEF_FOLDBATCHNORM
#include "lib/Passes.h.inc"

Value normFactor(OpBuilder &builder, BatchNormOp norm) {
  Location loc = norm.getLoc();
  Value eps = make<ConstantOp>(
      builder, loc, {},
      {{"value", builder.getF64FloatAttr(Options(norm).number("eps", 1e-5))},
       {"type", TypeAttr::get(Element::of(norm).scalar)}});
  Value variance = make<AddOp>(builder, loc, {norm.getVariance(), eps});
  return make<MulOp>(builder, loc,
                     {norm.getScale(), make<RsqrtOp>(builder, loc, variance)});
}

Value appendUnitAxes(OpBuilder &builder, Value vector, int64_t rank) {
  Ints shape(shapeOf(vector));
  if (int64_t(shape.size()) == rank)
    return vector;
  shape.resize(rank, 1);
  return make<ReshapeOp>(builder, vector.getLoc(), vector,
                         {{"shape", builder.getI64ArrayAttr(shape)}});
}

namespace {

/// The layer into which `norm` can fold, if any.
Operation *findLayer(BatchNormOp norm) {
  Operation *layer = norm.getInput().getDefiningOp();
  // A dense layer's outputs are the norm's channels only with two axes.
  bool fits = isa_and_present<ConvOp>(layer) ||
              (isa_and_present<DenseOp>(layer) && shapeOf(norm).size() == 2);
  if (!fits || !layer->hasOneUse())
    return nullptr;
  bool widens = Element::of(norm.getScale()).parts() >
                Element::of(layer->getOperand(1)).parts();
  return widens ? nullptr : layer;
}

void fold(BatchNormOp norm, Operation *layer) {
  OpBuilder builder(norm);
  Location loc = norm.getLoc();
  Value weight = layer->getOperand(1), factor = normFactor(builder, norm);
  weight = make<MulOp>(
      builder, loc,
      {weight, appendUnitAxes(builder, factor, typeOf(weight).getRank())});
  Value centre = norm.getMean();
  if (layer->getNumOperands() == 3)
    centre = make<SubOp>(builder, loc, {centre, layer->getOperand(2)});
  Value bias = make<SubOp>(
      builder, loc,
      {norm.getShift(), make<MulOp>(builder, loc, {factor, centre})});

  layer->moveBefore(norm);
  layer->setOperands({layer->getOperand(0), weight, bias});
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
