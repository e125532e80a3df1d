#ifndef HC_INTERFACES_TD
#define HC_INTERFACES_TD

include "mlir/IR/OpBase.td"

def HC_GraphOp : OpInterface<"GraphOp"> {
  let cppNamespace = "::hc";
  let description = "An op whose type follows from its operands and options.";
  let methods = [
    InterfaceMethod<"Returns the result type, or reports why there is none.",
      "::mlir::FailureOr<::mlir::RankedTensorType>", "inferType">,
    InterfaceMethod<[{
        Says what a parameter in place of operand `index` should be. The
        operands before it have their types.
      }], "::hc::ParameterHint", "hintParameter", (ins "unsigned":$index), "",
      "return {};">,
  ];
}

#endif
