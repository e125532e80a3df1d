// What the ops' generated methods share.

#ifndef HC_DIALECT_INTERNAL_H
#define HC_DIALECT_INTERNAL_H

#include "dialect/Dialect.h"

namespace hc {

using Inferred = FailureOr<RankedTensorType>;

ParseResult parseOptions(OpAsmParser &parser, NamedAttrList &options);
void printOptions(OpAsmPrinter &printer, ArrayRef<NamedAttribute> options);
ParseResult parseGraphOp(OpAsmParser &parser, OperationState &state);
void printGraphOp(OpAsmPrinter &printer, Operation *op);
LogicalResult verifyGraphOp(GraphOp op);

Inferred inferBinary(Operation *op);
Inferred inferUnary(Operation *op);
Inferred inferReduce(Operation *op);
Inferred inferPool(Operation *op);
Inferred inferAdaptivePool(Operation *op);

/// A parameter with the element type of `other`, if that is known.
ParameterHint hintLike(Value other);

/// The element type in which `operands` combine: real ones join any algebra.
FailureOr<Type> joinElements(Operation *op, ValueRange operands);

LogicalResult requireFloats(Operation *op, Value operand);

} // namespace hc

#endif
