#ifndef HC_DIALECT_TD
#define HC_DIALECT_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"

def HC_Dialect : Dialect {
  let name = "hc";
  let cppNamespace = "::hc";
  let summary = "Neural networks over complex, dual and double numbers";
  let useDefaultTypePrinterParser = 1;
}

def HC_NumberType : TypeDef<HC_Dialect, "Number"> {
  let mnemonic = "number";
  let summary = "a number x + ty of an algebra";
  let description = [{
    `!hc.number<dual, f32>` has the algebra `real`, `complex`, `dual` or
    `double`, over `f32` or `f64`. A double number may be held in the diagonal
    basis (x + y, x - y): `!hc.number<double, f32, diagonal>`.
  }];
  let parameters = (ins "::hc::Algebra":$algebra, "::mlir::Type":$scalar,
                        "bool":$diagonal);
  let hasCustomAssemblyFormat = 1;
}

def HC_InferredType : TypeDef<HC_Dialect, "Inferred"> {
  let mnemonic = "inferred";
  let summary = "a tensor whose type follows from its use";
  let description = [{
    The type of every value in a description. It is never written.
  }];
}

def HC_Tensor : Type<CPred<"::hc::isGraphType($_self)">,
    "a tensor of fixed, non-zero size that holds numbers, f32, f64, i32, i64 or i1">;

#endif
