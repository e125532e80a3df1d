// What all ops share: kinds of options, traits and the syntax.

#ifndef HC_BASE_TD
#define HC_BASE_TD

include "dialect/Dialect.td"
include "dialect/Interfaces.td"
include "mlir/IR/OpAsmInterface.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

// Inside a cell any option may name a setting, so an option's value is checked
// when the op's type is inferred.
class Setting<string what> : OptionalAttr<Attr<CPred<"true">, what>> {
  let storageType = "::mlir::Attribute";
  let returnType = "::mlir::Attribute";
  let convertFromStorage = "$_self";
}
def Integer : Setting<"integer">;
def Integers : Setting<"integer, or a list of them">;
def Word : Setting<"word">;
def Flag : Setting<"true or false">;
def Padding : Setting<"integer, `same`, or a list of integers or [before, after] pairs">;

// The op commutes with a change of basis.
def Linear : NativeOpTrait<"Linear"> { let cppNamespace = "::hc"; }
// The op looks at x and y, so diagonal operands go to the standard basis first.
def Split : NativeOpTrait<"Split"> { let cppNamespace = "::hc"; }

class HC_Op<string mnemonic, list<Trait> traits = [], list<string> methods = []>
    : Op<HC_Dialect, mnemonic,
         traits # [Pure, DeclareOpInterfaceMethods<HC_GraphOp, methods>]> {
  let results = (outs HC_Tensor:$result);
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
  code inference = "";
  let extraClassDefinition = [{
    ::mlir::ParseResult $cppClass::parse(::mlir::OpAsmParser &parser,
                                         ::mlir::OperationState &state) {
      return parseGraphOp(parser, state);
    }
    void $cppClass::print(::mlir::OpAsmPrinter &printer) {
      printGraphOp(printer, *this);
    }
    ::llvm::LogicalResult $cppClass::verify() { return verifyGraphOp(*this); }
  }] # inference;
}

#endif
