// Layers. Axes are in PyTorch's order: batch, channels, then space.

#ifndef HC_LAYERS_TD
#define HC_LAYERS_TD

include "dialect/Base.td"

def HC_ConvOp : HC_Op<"conv", [], ["hintParameter"]> {
  let summary = "Cross-correlation over up to three axes";
  let description = [{
    The weight has the shape (outputs, inputs / groups, taps...) and is not
    conjugated. The input or the weight may be real. `padding = same` gives
    ceil(size / stride) outputs and puts an odd zero at the end.

    The other options record rewrites, and the compiler chooses any that are
    left out. `product` is `schoolbook`, `grouped` or `karatsuba`. `tile` is
    the outputs per Winograd tile on each axis, 1 for none. A `piece` below the
    filter's size cuts the filter into pieces that share accumulators, each with
    that many taps of one phase of the stride. `pixels = true` fills the CPU's
    vectors with neighbouring pixels in place of channels.

    ```mlir
    %v = hc.conv %u, %weight, %bias {stride = 2, padding = [[0, 1], [1, 1]]}
    ```
  }];
  let arguments = (ins HC_Tensor:$input, HC_Tensor:$weight,
                       Optional<HC_Tensor>:$bias, Integers:$stride,
                       Integers:$dilation, Padding:$padding, Integer:$groups,
                       Word:$product, Integers:$tile, Integers:$piece,
                       Flag:$pixels);
}

def HC_ConvTransposeOp : HC_Op<"conv_transpose", [], ["hintParameter"]> {
  let summary = "The transpose of `hc.conv`, as a map of its input";
  let description = [{
    The options are those of that convolution, so the weight has the shape
    (inputs, outputs / groups, taps...), as in PyTorch. `output_padding`
    lengthens the result at the end. Each phase of the stride is computed apart,
    and no zeros are inserted. `tile` and `piece` need a stride of 1.
  }];
  let arguments = (ins HC_Tensor:$input, HC_Tensor:$weight,
                       Optional<HC_Tensor>:$bias, Integers:$stride,
                       Integers:$dilation, Padding:$padding, Integer:$groups,
                       Integers:$output_padding, Word:$product, Integers:$tile,
                       Integers:$piece);
}

def HC_ConvFilterOp : HC_Op<"conv_filter"> {
  let summary = "The transpose of `hc.conv`, as a map of its weight";
  let description = [{
    Sums the products of an input and an output of that convolution, for each
    tap of a filter of the given `size`. The other options are the
    convolution's. `split` cuts the sum into up to so many parts, which threads can
    share and which are added in a fixed order.
  }];
  let arguments = (ins HC_Tensor:$input, HC_Tensor:$output, Integers:$size,
                       Integers:$stride, Integers:$dilation, Padding:$padding,
                       Integer:$groups, Word:$product, Integers:$tile,
                       Integers:$piece, Integer:$split);
}

def HC_DenseOp : HC_Op<"dense", [], ["hintParameter"]> {
  let summary = "A fully connected layer on the last axis";
  let description = [{
    The weight has the shape (outputs, inputs). `product` is as for `hc.conv`.
  }];
  let arguments = (ins HC_Tensor:$input, HC_Tensor:$weight,
                       Optional<HC_Tensor>:$bias, Word:$product);
}

def HC_MatmulOp : HC_Op<"matmul"> {
  let summary = "Matrix products over the last two axes";
  let description = [{
    (..., m, k) and (..., k, n) give (..., m, n), and the leading axes
    broadcast. Either operand may be real, and neither is conjugated. `product`
    is as for `hc.conv`, with `rhs` as the weight.
  }];
  let arguments = (ins HC_Tensor:$lhs, HC_Tensor:$rhs, Word:$product);
}

def HC_BatchNormOp : HC_Op<"batch_norm", [], ["hintParameter"]> {
  let summary = "scale * (u - mean) / sqrt(variance + eps) + shift";
  let description = [{
    The four operands have one entry for each index of axis 1, and the variance
    is real. `eps` is 1e-5 unless given.

    In training, the mean and the variance are those of the batch, and the
    stored ones move towards them by `momentum`, 0.1 unless given. For m values
    the batch's variance divides by m and the stored one by m - 1. With
    `unbiased = true` both divide by m - 1. `norm` says what the variance is:

    | `norm` | Variance | Scale |
    |---|---|---|
    | `own`, the default | The mean squared norm of u - mean | A number |
    | `complex`, `dual`, `double` | The same, in that algebra's norm | A number |
    | `split` | That of each component, in a last axis | Real, of the same shape |
    | `whiten` | The covariance (xx, xy, yy) in `f64`, in a last axis | A symmetric matrix, in the same order |
  }];
  let arguments = (ins HC_Tensor:$input, HC_Tensor:$scale, HC_Tensor:$shift,
                       HC_Tensor:$mean, HC_Tensor:$variance,
                       Setting<"number">:$eps, Setting<"number">:$momentum,
                       Word:$norm, Flag:$unbiased);
}

def HC_DropoutOp : HC_Op<"dropout", [Linear]> {
  let summary = "In training, zeroes each number with the probability `rate`";
  let description = [{
    The others are divided by 1 - rate. Outside training the op does nothing.
  }];
  let arguments = (ins HC_Tensor:$input, Setting<"number">:$rate);
}

defvar averaged = (ins HC_Tensor:$input);
defvar maximized = (ins HC_Tensor:$input, Optional<HC_Tensor>:$key);

class HC_PoolOp<string mnemonic, dag tensors, list<Trait> traits>
    : HC_Op<mnemonic, traits> {
  let arguments = !con(tensors, (ins Integers:$size, Integers:$stride,
                                     Padding:$padding));
  let inference = [{
    ::mlir::FailureOr<::mlir::RankedTensorType> $cppClass::inferType() {
      return inferPool(*this);
    }
  }];
}

def HC_AvgPoolOp : HC_PoolOp<"avg_pool", averaged, [Linear]> {
  let summary = "The mean of each window";
  let description = [{
    `stride` is `size` unless given. Padding counts as zeros, as in PyTorch.
  }];
}

def HC_MaxPoolOp : HC_PoolOp<"max_pool", maximized, [Split]> {
  let summary = "The maximum of each component over each window";
  let description = [{
    `stride` is `size` unless given. Padding is ignored. With a `key` of the
    same shape, the op takes the input where the key is first largest. A real
    key serves both components, so `hc.norm` gives pooling by magnitude.
  }];
}

class HC_AdaptivePoolOp<string kind, dag tensors, list<Trait> traits>
    : HC_Op<"adaptive_" # kind # "_pool", traits> {
  let summary = "`hc." # kind # "_pool` to an output of the given `size`";
  let description = [{
    Of n outputs over m inputs, output i covers floor(i m / n) up to
    ceil((i + 1) m / n).
  }];
  let arguments = !con(tensors, (ins Integers:$size));
  let inference = [{
    ::mlir::FailureOr<::mlir::RankedTensorType> $cppClass::inferType() {
      return inferPool(*this);
    }
  }];
}

def HC_AdaptiveAvgPoolOp : HC_AdaptivePoolOp<"avg", averaged, [Linear]>;
def HC_AdaptiveMaxPoolOp : HC_AdaptivePoolOp<"max", maximized, [Split]>;

def HC_UnpoolOp : HC_Op<"unpool", [Split]> {
  let summary = "The transpose of a pool";
  let description = [{
    Hands each pooled value back to its window. `kind` is `avg`, `max`,
    `adaptive_avg` or `adaptive_max`, and the other options are that pool's.
    The result has the shape of `key`, whose values only a maximum reads.
  }];
  let arguments = (ins HC_Tensor:$pooled, HC_Tensor:$key, Word:$kind,
                       Integers:$size, Integers:$stride, Padding:$padding);
}

#endif
