// The structure of a description, and the sources of tensors.

#ifndef HC_CELLS_TD
#define HC_CELLS_TD

include "dialect/Base.td"

class HC_BodyOp<string mnemonic, list<Trait> traits = []>
    : Op<HC_Dialect, mnemonic, traits # [Symbol, IsolatedFromAbove, SingleBlock,
                                         HasParent<"::mlir::ModuleOp">]> {
  let regions = (region SizedRegion<1>:$region);
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
}

def HC_ModelOp : HC_BodyOp<"model",
    [DeclareOpInterfaceMethods<OpAsmOpInterface, ["getAsmBlockArgumentNames"]>]> {
  let summary = "The network to compile";
  let description = [{
    A file has one model. Its inputs have names and types, and `?` as a first
    size stands for the batch. Its settings, listed in brackets, have default
    values that `--set` overrides. One named `batch` is the default batch size.

    ```mlir
    hc.model @net(%u: tensor<?x4x!hc.number<complex, f32>>) [rate = 0.5] {
      %v = hc.dropout %u {rate = rate}
      hc.return %v
    }
    ```
  }];
  let arguments = (ins SymbolNameAttr:$sym_name, StrArrayAttr:$inputNames,
                       TypeArrayAttr:$inputTypes,
                       OptionalAttr<DictionaryAttr>:$settings);
  let extraClassDeclaration = [{
    /// Overrides a default, given `name=value`.
    ::llvm::LogicalResult assign(::llvm::StringRef assignment);
  }];
}

def HC_ImportOp : Op<HC_Dialect, "import", [HasParent<"::mlir::ModuleOp">]> {
  let summary = "Takes the cells of another file";
  let description = [{
    The path starts from this file's folder. The other file's imports come too,
    and its model does not. A file that is imported twice is read once.

    ```mlir
    hc.import "../resnet18.mlir"
    ```
  }];
  let arguments = (ins StrAttr:$path);
  let assemblyFormat = "$path attr-dict";
}

def HC_CellOp : HC_BodyOp<"cell"> {
  let summary = "A reusable subgraph";
  let description = [{
    Settings, listed in brackets, stand for option values that each call gives.

    ```mlir
    hc.cell @linear(%u) [features] {
      %weight = hc.param "weight" {shape = [features, ?]}
      %v = hc.dense %u, %weight
      hc.return %v
    }
    ```
  }];
  let arguments = (ins SymbolNameAttr:$sym_name, StrArrayAttr:$settings);
}

def HC_CallOp : Op<HC_Dialect, "call",
    [DeclareOpInterfaceMethods<SymbolUserOpInterface>,
     ParentOneOf<["ModelOp", "CellOp"]>]> {
  let summary = "Uses a cell";
  let description = [{
    The scope, if given, prefixes the names of the cell's parameters: this call
    has `fc.weight`. Calls with the same scope share their parameters.

    ```mlir
    %v = hc.call @linear "fc" (%u) {features = 10}
    ```
  }];
  let arguments = (ins FlatSymbolRefAttr:$cell, StrAttr:$scope,
                       DictionaryAttr:$settings,
                       Variadic<HC_InferredType>:$inputs);
  let results = (outs Variadic<HC_InferredType>:$outputs);
  let hasCustomAssemblyFormat = 1;
}

def HC_ReturnOp : Op<HC_Dialect, "return",
    [Pure, Terminator, ParentOneOf<["ModelOp", "CellOp"]>]> {
  let summary = "Ends a cell or a model with its results";
  let arguments = (ins Variadic<HC_InferredType>:$values);
  let assemblyFormat = "($values^)? attr-dict";
}

def HC_ParamOp : HC_Op<"param"> {
  let summary = "A tensor that is read from the weights file";
  let description = [{
    The op that first uses the parameter supplies whatever is left open: each
    `?` in `shape`, the whole shape, the element `type`, and `init`. That
    says what a seed puts in the parameter: `he`, `glorot`, `zeros`, `ones`, or
    a list of numbers that repeats through its components. A `frozen` parameter
    gets no gradient, and training leaves it alone.

    ```mlir
    %weight = hc.param "conv.weight" {shape = [64, ?, 3, 3]}
    %gain = hc.param "gain" {shape = [8], type = f32}
    ```
  }];
  let arguments = (ins StrAttr:$name, Setting<"list of integers or `?`">:$shape,
                       Setting<"element type">:$type,
                       Setting<"word, or list of numbers">:$init, Flag:$frozen);
}

def HC_ConstantOp : HC_Op<"constant"> {
  let summary = "Real, integer or boolean data";
  let description = [{
    A bare number is a scalar of `type`, by default `f32`. Use `hc.make` for a
    hypercomplex constant.

    ```mlir
    %half = hc.constant {value = 0.5, type = f64}
    %taps = hc.constant {value = dense<[1.0, 2.0]> : tensor<2xf32>}
    ```
  }];
  let arguments = (ins Setting<"number or dense tensor">:$value,
                       Setting<"element type">:$type);
}

def HC_IotaOp : HC_Op<"iota"> {
  let summary = "Each element's index along `axis`";
  let description = "The `type` is `i64` unless given.";
  let arguments = (ins Integers:$shape, Integer:$axis,
                       Setting<"f32, f64, i32 or i64">:$type);
}

def HC_UniformOp : HC_Op<"uniform"> {
  let summary = "Random multiples of 2^-24 from 0 up to 1";
  let description = [{
    Each is a hash of its position, of the scalar `i64` key and of `stream`.
    The `type` is `f32` unless given.
  }];
  let arguments = (ins HC_Tensor:$key, Integers:$shape, Integer:$stream,
                       Setting<"f32 or f64">:$type);
}

#endif
