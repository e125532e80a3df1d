// Arithmetic.

#ifndef HC_ARITHMETIC_TD
#define HC_ARITHMETIC_TD

include "dialect/Base.td"

class HC_BinaryOp<string mnemonic, string what, list<Trait> traits = []>
    : HC_Op<mnemonic, traits, ["hintParameter"]> {
  let summary = what;
  let description = [{
    Shapes broadcast as in NumPy. One operand may be real where the other is
    hypercomplex.
  }];
  let arguments = (ins HC_Tensor:$lhs, HC_Tensor:$rhs);
  let inference = [{
    ::mlir::FailureOr<::mlir::RankedTensorType> $cppClass::inferType() {
      return inferBinary(*this);
    }
    ParameterHint $cppClass::hintParameter(unsigned index) {
      return hintLike(getOperand(1 - index));
    }
  }];
}

def HC_AddOp : HC_BinaryOp<"add", "Sum", [Linear]>;
def HC_SubOp : HC_BinaryOp<"sub", "Difference", [Linear]>;
def HC_MulOp : HC_BinaryOp<"mul", "Product in the algebra">;
def HC_DivOp : HC_BinaryOp<"div", "Quotient in the algebra">;

def HC_PowOp : HC_BinaryOp<"pow", "`lhs` to the power `rhs`"> {
  let description = [{
    Shapes broadcast. Between real tensors this is C's `pow`. Otherwise it is
    exp(rhs log lhs), except that a complex 0 gives 0, or 1 to the power 0.
  }];
}

def HC_Atan2Op : HC_BinaryOp<"atan2", "The angle of the point (`rhs`, `lhs`)"> {
  let description = [{
    Both are real, and shapes broadcast. The gradient at the origin is 0.
  }];
}

class HC_ExtremeOp<string mnemonic, string what, string logic>
    : HC_BinaryOp<mnemonic, "The " # what # " of two real or integer tensors"> {
  let description = "Shapes broadcast. A NaN wins, and a tie shares the " #
                    "gradient evenly. On booleans this is *" # logic # "*.";
}

def HC_MaximumOp : HC_ExtremeOp<"maximum", "larger", "or">;
def HC_MinimumOp : HC_ExtremeOp<"minimum", "smaller", "and">;

class HC_UnaryOp<string mnemonic, string what, list<Trait> traits = []>
    : HC_Op<mnemonic, traits> {
  let summary = what;
  let arguments = (ins HC_Tensor:$input);
  let inference = [{
    ::mlir::FailureOr<::mlir::RankedTensorType> $cppClass::inferType() {
      return inferUnary(*this);
    }
  }];
}

class HC_AnalyticOp<string mnemonic, string what>
    : HC_UnaryOp<mnemonic, what # ", evaluated in the algebra">;

def HC_ExpOp : HC_AnalyticOp<"exp", "The exponential">;
def HC_LogOp : HC_AnalyticOp<"log", "The principal logarithm">;
def HC_SqrtOp : HC_AnalyticOp<"sqrt", "The principal square root">;
def HC_SigmoidOp : HC_AnalyticOp<"sigmoid", "1 / (1 + exp(-u))">;
def HC_TanhOp : HC_AnalyticOp<"tanh", "The hyperbolic tangent">;
def HC_SinOp : HC_AnalyticOp<"sin", "The sine">;
def HC_CosOp : HC_AnalyticOp<"cos", "The cosine">;

class HC_RealOp<string mnemonic, string what>
    : HC_UnaryOp<mnemonic, what # " of a real tensor"> {
  let inference = [{
    ::mlir::FailureOr<::mlir::RankedTensorType> $cppClass::inferType() {
      return inferReal(*this);
    }
  }];
}

def HC_RsqrtOp : HC_RealOp<"rsqrt", "The reciprocal square root">;
def HC_ErfOp : HC_RealOp<"erf", "The error function">;
def HC_Expm1Op : HC_RealOp<"expm1", "exp(x) - 1, accurate near 0,">;
def HC_Log1pOp : HC_RealOp<"log1p", "log(1 + x), accurate near 0,">;
def HC_FloorOp : HC_RealOp<"floor", "The floor">;

def HC_NegOp : HC_UnaryOp<"neg", "The negative", [Linear]>;
def HC_ConjOp : HC_UnaryOp<"conj", "The conjugate, x - ty", [Split]>;
def HC_SwapOp : HC_UnaryOp<"swap", "y + tx, or a real number as it is", [Split]>;
def HC_ReluOp : HC_UnaryOp<"relu", "max(0, .) of each component", [Split]>;
def HC_SplitSigmoidOp : HC_UnaryOp<"split_sigmoid", "The sigmoid of each component", [Split]>;
def HC_SplitTanhOp : HC_UnaryOp<"split_tanh", "The hyperbolic tangent of each component", [Split]>;
def HC_SplitSignOp : HC_UnaryOp<"split_sign", "-1, 0 or 1 for each component", [Split]>;

def HC_DetachOp : HC_UnaryOp<"detach", "The same tensor, through which no gradient flows", [Linear]> {
  let description = "`--hc-autodiff` honours the op and then removes it.";
}

def HC_CustomGradientOp : HC_Op<"custom_gradient"> {
  let summary = "The input, with a backward graph that is written out";
  let description = [{
    The `pairs` are each a source and then its gradient, computed from `probe`.
    `--hc-autodiff` repeats that computation with the result's gradient in the
    probe's place. No other gradient flows. This rounds down, and hands the
    gradient straight through:

    ```mlir
    %rounded = hc.floor %x
    %probe = hc.detach %rounded
    %y = hc.custom_gradient %rounded, %probe, %x, %probe
    ```
  }];
  let arguments = (ins HC_Tensor:$input, HC_Tensor:$probe,
                       Variadic<HC_Tensor>:$pairs);
}

def HC_GateOp : HC_Op<"gate", [Split]> {
  let summary = "Zero in each component where that of `test` is at most 0";
  let description = "Shapes broadcast. A real `test` serves both components.";
  let arguments = (ins HC_Tensor:$input, HC_Tensor:$test);
}

def HC_CompareOp : HC_Op<"compare"> {
  let summary = "Booleans from two real or integer tensors";
  let description = [{
    Shapes broadcast. The `predicate` is `eq`, `ne`, `lt`, `le`, `gt` or `ge`.
    Only `ne` holds for a NaN.
  }];
  let arguments = (ins HC_Tensor:$lhs, HC_Tensor:$rhs, Word:$predicate);
}

def HC_SelectOp : HC_Op<"select", [Linear]> {
  let summary = "`yes` where the condition holds, and `no` elsewhere";
  let description = "Shapes broadcast. Either choice may be real.";
  let arguments = (ins HC_Tensor:$condition, HC_Tensor:$yes, HC_Tensor:$no);
}

def HC_NormOp : HC_Op<"norm", [Split]> {
  let summary = "The algebra's norm, a real tensor";
  let description = [{
    Complex: sqrt(x² + y²). Dual: |y/2| + sqrt(x² + y²/4). Double: |x| + |y|.
  }];
  let arguments = (ins HC_Tensor:$input);
}

def HC_SquaredNormOp : HC_Op<"squared_norm", [Split]> {
  let summary = "The square of `hc.norm`";
  let arguments = (ins HC_Tensor:$input);
}

def HC_MakeOp : HC_Op<"make"> {
  let summary = "x + ty from two real tensors";
  let description = [{
    Shapes broadcast. The real algebra drops y.

    ```mlir
    %u = hc.make %x, %y {algebra = complex}
    ```
  }];
  let arguments = (ins HC_Tensor:$x, HC_Tensor:$y, Word:$algebra);
}

def HC_PartOp : HC_Op<"part", [Split]> {
  let summary = "One component, as a real tensor";
  let description = [{
    `index` is 0 for x and 1 for y. A real number's y is 0.
  }];
  let arguments = (ins HC_Tensor:$input, Integer:$index);
}

def HC_ConcatPartsOp : HC_Op<"concat_parts", [Split]> {
  let summary = "All x and then all y along `axis`, as a real tensor";
  let description = [{
    The real algebra has only x, so the axis keeps its size there.
  }];
  let arguments = (ins HC_Tensor:$input, Integer:$axis);
}

def HC_CastOp : HC_Op<"cast"> {
  let summary = "Converts each component to the scalar `type`";
  let description = [{
    Floats become integers by truncation, saturating, with NaN as 0. Anything
    but zero becomes true. A hypercomplex tensor converts only to f32 or f64.
  }];
  let arguments = (ins HC_Tensor:$input, Setting<"f32, f64, i32, i64 or i1">:$type);
}

def HC_ReinterpretOp : HC_Op<"reinterpret"> {
  let summary = "The same two components, as numbers of another `type`";
  let description = [{
    Double numbers in the diagonal basis are pairs on which arithmetic acts
    component by component, so this squares x and y apart:

    ```mlir
    %pairs = hc.reinterpret %u {type = !hc.number<double, f32, diagonal>}
    %squares = hc.mul %pairs, %pairs
    ```
  }];
  let arguments = (ins HC_Tensor:$input, Setting<"element type">:$type);
}

def HC_ChangeBasisOp : HC_Op<"change_basis"> {
  let summary = "The same double numbers in the other basis";
  let arguments = (ins HC_Tensor:$input);
  let hasFolder = 1;
}

#endif
