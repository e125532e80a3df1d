// Fourier transforms.

#ifndef HC_FOURIER_TD
#define HC_FOURIER_TD

include "dialect/Base.td"

class HC_FourierOp<string mnemonic, dag options> : HC_Op<mnemonic> {
  let arguments = !con((ins HC_Tensor:$input, Integers:$axes, Word:$norm), options);
  let inference = [{
    ::mlir::FailureOr<::mlir::RankedTensorType> $cppClass::inferType() {
      return inferFourier(*this);
    }
  }];
}

def HC_FftOp : HC_FourierOp<"fft", (ins Flag:$inverse)> {
  let summary = "The discrete Fourier transform over `axes`, by default all";
  let description = [{
    The input is real or complex, and the result is complex. As in PyTorch,
    `norm` says which direction divides by the length: `backward`, the default,
    or `forward`. With `ortho` both divide by its root.
  }];
}

def HC_RfftOp : HC_FourierOp<"rfft", (ins)> {
  let summary = "`hc.fft` of a real tensor, without the negative frequencies";
  let description = "The last of `axes` keeps n / 2 + 1 of its n entries.";
}

def HC_IrfftOp : HC_FourierOp<"irfft", (ins Integer:$size)> {
  let summary = "The inverse of `hc.rfft`";
  let description = [{
    The m entries on the last of `axes` become `size` real ones, which is
    2 (m - 1) or one more, and by default even.
  }];
}

#endif
