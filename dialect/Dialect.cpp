#include "dialect/Internal.h"
#include "dialect/Limits.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/Process.h"

#include "dialect/Dialect.cpp.inc"
#include "dialect/Interfaces.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "dialect/Types.cpp.inc"
#define GET_OP_CLASSES
#include "dialect/Ops.cpp.inc"

namespace hc {

void HCDialect::initialize() {
  addTypes<NumberType, InferredType>();
  addOperations<
#define GET_OP_LIST
#include "dialect/Ops.cpp.inc"
      >();
  addHints(getContext());
}

Type NumberType::parse(AsmParser &parser) {
  SMLoc loc = parser.getCurrentLocation();
  StringRef name;
  Type scalar;
  if (parser.parseLess() || parser.parseKeyword(&name) || parser.parseComma() ||
      parser.parseType(scalar))
    return {};
  bool diagonal = succeeded(parser.parseOptionalComma());
  if ((diagonal && parser.parseKeyword("diagonal")) || parser.parseGreater())
    return {};

  std::optional<Algebra> algebra = parseAlgebra(name);
  if (!algebra)
    parser.emitError(loc, "unknown algebra '")
        << name << "'; expected real, complex, dual or double";
  else if (!scalar.isF32() && !scalar.isF64())
    parser.emitError(loc, "a number is made of f32 or f64, not ") << scalar;
  else if (diagonal && algebra != Algebra::Double)
    parser.emitError(loc, "only double numbers have a diagonal basis");
  else
    return get(parser.getContext(), *algebra, scalar, diagonal);
  return {};
}

void NumberType::print(AsmPrinter &printer) const {
  printer << '<' << StringRef(nameOf(getAlgebra())) << ", " << getScalar()
          << (getDiagonal() ? ", diagonal>" : ">");
}

Element Element::of(Type type) {
  type = getElementTypeOrSelf(type);
  if (auto number = dyn_cast<NumberType>(type))
    return {number.getAlgebra(), number.getScalar(), number.getDiagonal()};
  return {Algebra::Real, type};
}

bool isScalarType(Type type) {
  return type.isF32() || type.isF64() || type.isSignlessInteger(1) ||
         type.isSignlessInteger(32) || type.isSignlessInteger(64);
}

StringRef exceededLimit(RankedTensorType type) {
  if (type.getRank() > maxRank)
    return "more than 32 axes";
  int64_t count = Element::of(type).parts();
  for (int64_t size : type.getShape()) {
    if (size > maxElements / count)
      return "more than 2^40 elements";
    count *= std::max<int64_t>(size, 1);
  }
  return "";
}

bool isGraphType(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor)
    return isa<InferredType>(type);
  return llvm::all_of(tensor.getShape(), [](int64_t n) { return n > 0; }) &&
         exceededLimit(tensor).empty() && !tensor.getEncoding() &&
         isScalarType(Element::of(type).scalar);
}

LogicalResult inferOwnType(GraphOp op) {
  Inferred type = op.inferType();
  if (failed(type))
    return failure();
  if (StringRef limit = exceededLimit(*type); !limit.empty())
    return op->emitOpError("would give ") << *type << ", which has " << limit;
  op->getResult(0).setType(*type);
  return success();
}

void updateType(GraphOp op) {
  std::string cause;
  {
    ScopedDiagnosticHandler keep(op.getContext(),
                                 [&](Diagnostic &d) { cause = d.str(); });
    if (succeeded(inferOwnType(op)))
      return;
  }
  // The user never wrote the op that the message starts with.
  emitError(op.getLoc(), "one of the steps of this op ")
      << StringRef(cause).split("' op ").second;
  llvm::sys::Process::Exit(1, /*NoCleanup=*/true);
}

LogicalResult verifyGraphOp(GraphOp op) {
  bool inDescription = isa_and_present<ModelOp, CellOp>(op->getParentOp());
  auto isMisplaced = [&](Type type) {
    return isa<InferredType>(type) != inDescription;
  };
  if (llvm::any_of(op->getOperandTypes(), isMisplaced) ||
      llvm::any_of(op->getResultTypes(), isMisplaced))
    return op->emitOpError(inDescription
                               ? "takes no types inside a model or a cell"
                               : "needs types outside a model or a cell");
  // Printed, it would take the next op's result for an operand.
  if (isa<ConcatOp>(op) && !op->getNumOperands())
    return op->emitOpError("needs at least one tensor");
  if (inDescription)
    return success();

  Inferred type = op.inferType();
  if (failed(type))
    return failure();
  if (*type != op->getResult(0).getType())
    return op->emitOpError("gives ")
           << *type << ", not " << op->getResult(0).getType();
  return success();
}

} // namespace hc
