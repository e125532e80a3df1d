#include "lib/Conversion/LayerNames.h"

namespace hc {

/// A convolution's weight may have been folded or rearranged.
static ParamOp findParameter(Operation *op) {
  Operation *source =
      isa<ConvOp>(op) ? op->getOperand(1).getDefiningOp() : nullptr;
  while (source && source->getNumOperands())
    source = source->getOperand(0).getDefiningOp();
  for (Value operand : op->getOperands())
    if (!isa_and_present<ParamOp>(source))
      source = operand.getDefiningOp();
  return dyn_cast_if_present<ParamOp>(source);
}

LayerNames::LayerNames(func::FuncOp graph) {
  for (GraphOp op : graph.getOps<GraphOp>()) {
    if (isa<ConvOp>(op))
      forward.try_emplace(op.getLoc(), op);
    if (ParamOp parameter = findParameter(op))
      names.try_emplace(op.getLoc(), parameter.getName().rsplit('.').first);
  }
}

std::string LayerNames::of(Operation *op) const {
  Location loc = op->getLoc();
  if (auto given = dyn_cast<NameLoc>(loc))
    return given.getName().str();
  std::string name = names.lookup(loc);
  if (name.empty()) {
    name = op->getName().stripDialect().str();
    if (auto place = loc->findInstanceOf<FileLineColLoc>())
      name += ":" + std::to_string(place.getLine());
  } else if (forward.lookup_or(loc, op) != op) {
    name += isa<ConvOp>(op) ? " input" : isa<ConvFilterOp>(op) ? " filter" : "";
  }
  return name;
}

} // namespace hc
