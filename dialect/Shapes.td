// Shapes. A negative axis counts from the end.

#ifndef HC_SHAPES_TD
#define HC_SHAPES_TD

include "dialect/Base.td"

def HC_ReshapeOp : HC_Op<"reshape", [Linear]> {
  let summary = "The same elements, in row-major order, in another `shape`";
  let description = "One size may be -1, for whatever remains.";
  let arguments = (ins HC_Tensor:$input, Integers:$shape);
}

def HC_TransposeOp : HC_Op<"transpose", [Linear]> {
  let summary = "Axis i of the result is axis `axes[i]` of the input";
  let arguments = (ins HC_Tensor:$input, Integers:$axes);
}

def HC_BroadcastOp : HC_Op<"broadcast", [Linear]> {
  let summary = "Repeats the input to fill `shape`, as NumPy does";
  let arguments = (ins HC_Tensor:$input, Integers:$shape);
}

def HC_FlipOp : HC_Op<"flip", [Linear]> {
  let summary = "Reverses `axes`, by default all";
  let arguments = (ins HC_Tensor:$input, Integers:$axes);
}

def HC_SliceOp : HC_Op<"slice", [Linear]> {
  let summary = "`start:stop:step` along `axis`";
  let description = [{
    As in Python, each is optional and negative bounds count from the end. The
    bounds must lie inside the axis, and the step is positive.
  }];
  let arguments = (ins HC_Tensor:$input, Integer:$axis, Integer:$start,
                       Integer:$stop, Integer:$step);
}

def HC_ConcatOp : HC_Op<"concat", [Linear]> {
  let summary = "Joins tensors along `axis`";
  let arguments = (ins Variadic<HC_Tensor>:$inputs, Integer:$axis);
}

def HC_PadOp : HC_Op<"pad", [Linear]> {
  let summary = "Adds zeros `before` and `after` each axis";
  let arguments = (ins HC_Tensor:$input, Integers:$before, Integers:$after);
}

def HC_RollOp : HC_Op<"roll", [Linear]> {
  let summary = "Moves elements `shift` places on along `axes`, in a circle";
  let description = "A negative shift moves them back. `axes` are by default all.";
  let arguments = (ins HC_Tensor:$input, Integers:$axes, Integers:$shift);
}

def HC_AssignOp : HC_Op<"assign", [Linear]> {
  let summary = "The input with `value` in place of a slice";
  let description = [{
    The options are those of `hc.slice`, and the value broadcasts to the slice.
  }];
  let arguments = (ins HC_Tensor:$input, HC_Tensor:$value, Integer:$axis,
                       Integer:$start, Integer:$stop, Integer:$step);
}

def HC_FramesOp : HC_Op<"frames", [Linear]> {
  let summary = "Runs of `size` elements that start `step` apart along `axis`";
  let description = [{
    As in PyTorch's `Tensor.unfold`, the axis then counts the frames, and a new
    last axis goes through each.
  }];
  let arguments = (ins HC_Tensor:$input, Integer:$axis, Integer:$size,
                       Integer:$step);
}

def HC_OverlapAddOp : HC_Op<"overlap_add", [Linear]> {
  let summary = "The transpose of `hc.frames`";
  let description = [{
    `axis` counts the frames, and the last axis goes. A `size` beyond the last
    frame's end adds zeros.
  }];
  let arguments = (ins HC_Tensor:$input, Integer:$axis, Integer:$size,
                       Integer:$step);
}

def HC_GatherOp : HC_Op<"gather", [Linear]> {
  let summary = "The elements at `index` along `axis`";
  let description = [{
    The operands have one rank, and their other axes broadcast. A negative index
    counts from the end, and one that is still out of range stands for the
    nearer end. This looks up 7 rows of a table:

    ```mlir
    %column = hc.reshape %tokens {shape = [7, 1]}
    %rows = hc.gather %table, %column {axis = 0}
    ```
  }];
  let arguments = (ins HC_Tensor:$input, HC_Tensor:$index, Integer:$axis);
}

def HC_ScatterAddOp : HC_Op<"scatter_add", [Linear]> {
  let summary = "The transpose of `hc.gather`";
  let description = [{
    Starts from `size` zeros along `axis` and adds each element at its index,
    from first to last. The operands have one rank, and broadcast.
  }];
  let arguments = (ins HC_Tensor:$input, HC_Tensor:$index, Integer:$axis,
                       Integer:$size);
}

def HC_BucketizeOp : HC_Op<"bucketize"> {
  let summary = "How many of the `edges` lie below each element, as `i64`";
  let description = [{
    The edges ascend along their last axis, and any other axes broadcast to the
    input's shape. With `right = true` an equal edge counts too. All count for a
    NaN.
  }];
  let arguments = (ins HC_Tensor:$input, HC_Tensor:$edges, Flag:$right);
}

class HC_ReduceOp<string mnemonic, string what, list<Trait> traits>
    : HC_Op<mnemonic, traits> {
  let summary = "The " # what # " over `axes`, by default all";
  let description = "With `keep = true` the axes stay, with size 1.";
  let arguments = (ins HC_Tensor:$input, Integers:$axes, Flag:$keep);
  let inference = [{
    ::mlir::FailureOr<::mlir::RankedTensorType> $cppClass::inferType() {
      return inferReduce(*this);
    }
  }];
}

def HC_SumOp : HC_ReduceOp<"sum", "sum", [Linear]>;
def HC_MeanOp : HC_ReduceOp<"mean", "mean", [Linear]>;
def HC_MaxOp : HC_ReduceOp<"max", "maximum of a real tensor", []>;

def HC_CumsumOp : HC_Op<"cumsum", [Linear]> {
  let summary = "The sum of each element and all before it along `axis`";
  let description = "For floats, the running total is an `f64`.";
  let arguments = (ins HC_Tensor:$input, Integer:$axis);
}

#endif
