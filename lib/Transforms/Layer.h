// A layer that multiplies, in the terms of the cost model.

#ifndef HC_TRANSFORMS_LAYER_H
#define HC_TRANSFORMS_LAYER_H

#include "dialect/Options.h"
#include "lib/Schedule/Plan.h"

namespace hc {

/// On a module whose layers always gather their windows, and so need no padded
/// copies to read in place.
inline constexpr StringLiteral gathersAttr = "hc.gathers";

inline Layer describeLayer(Operation *op) {
  Options options(op);
  Value input = op->getOperand(0), weight = op->getOperand(1);
  Element result = Element::of(op->getResult(0));
  bool filterOpen = isa<ConvFilterOp>(op);
  ArrayRef<int64_t> filter = shapeOf(filterOpen ? op->getResult(0) : weight);
  Layer layer{.groups = options.integer("groups", 1, 1),
              .inputs = filter[1],
              .dataAlgebra = Element::of(input).algebra,
              .weightAlgebra = Element::of(weight).algebra,
              .diagonal = result.diagonal,
              .elementBytes = result.scalar.getIntOrFloatBitWidth() / 8,
              .filterOpen = filterOpen};
  layer.outputs = filter[0] / layer.groups;
  if (isa<DenseOp>(op)) {
    layer.batch = typeOf(input).getNumElements() / layer.inputs;
  } else {
    layer.batch = shapeOf(input)[0];
    llvm::append_range(layer.axes, options.window());
  }
  return layer;
}

/// The plan in the op's options, with the plainest choice for any left out.
inline Plan recordedPlan(Operation *op, const Layer &layer) {
  Options options(op);
  Plan plan{options.product(), {}};
  Ints tiles = options.integers("tile", layer.axes.size(), 1, 1);
  Ints pieces = options.integers("piece", layer.axes.size(), maxElements, 1);
  for (auto [axis, tile, piece] : llvm::zip(layer.axes, tiles, pieces))
    plan.tilings.emplace_back(axis, tile, piece);
  plan.split = layer.fitSplit(plan, options.integer("split", 1, 1));
  plan.alongPixels = options.flag("pixels");
  return plan;
}

} // namespace hc

#endif
