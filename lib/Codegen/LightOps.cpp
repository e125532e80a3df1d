#include "lib/Codegen/LightOps.h"
#include "lib/Conversion/Stages.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"

namespace hc {
namespace {

/// The most arithmetic that is cheaper to repeat than to store.
constexpr int maxLightOps = 64;

/// What a light tensor is computed from, apart from small ones.
struct Origin {
  const void *source = nullptr;
  int ops = 0;
};
using Origins = DenseMap<Operation *, Origin>;

std::optional<Origin> traceOrigin(Operation *op, const Origins &origins) {
  auto generic = dyn_cast<linalg::GenericOp>(op);
  if (!op->getNumResults() || (generic && generic.getNumReductionLoops()) ||
      !stageOf(op).empty())
    return std::nullopt;
  Origin own;
  for (Value operand :
       generic ? ValueRange(generic.getInputs()) : op->getOperands()) {
    auto type = dyn_cast<RankedTensorType>(operand.getType());
    if (!type || (generic && 2 * type.getNumElements() <=
                                 typeOf(op->getResult(0)).getNumElements()))
      continue;
    Operation *producer = operand.getDefiningOp();
    Origin origin = origins.lookup_or(
        producer, Origin{producer ? producer : operand.getAsOpaquePointer()});
    if (own.source && origin.source && own.source != origin.source)
      return std::nullopt;
    own = {origin.source ? origin.source : own.source,
           std::max(own.ops, origin.ops)};
  }
  if (generic)
    for (Operation &inner : generic.getBody()->without_terminator())
      own.ops += isa<arith::ConstantOp>(inner) ? 0
                 : isElementary(&inner)        ? maxLightOps + 1
                                               : 1;
  return own.ops <= maxLightOps ? std::optional(own) : std::nullopt;
}

} // namespace

bool isElementary(Operation *op) {
  return isa<math::MathDialect>(op->getDialect()) &&
         !isa<math::AbsFOp, math::SqrtOp, math::FloorOp>(op);
}

DenseSet<Operation *> findLightOps(Block &body) {
  Origins origins;
  for (Operation &op : body)
    if (std::optional<Origin> origin = traceOrigin(&op, origins))
      origins[&op] = *origin;
  return {llvm::from_range, origins.keys()};
}

} // namespace hc
