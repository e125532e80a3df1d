// RUN: hc-opt %s --hc-specialize --split-input-file --verify-diagnostics

hc.model @m(%u: tensor<8x!hc.number<dual, f32>>) {
  // expected-error @+1 {{needs real or complex numbers}}
  %v = hc.fft %u
  hc.return %v
}

// -----

hc.model @m(%u: tensor<8x!hc.number<complex, f32>>) {
  // expected-error @+1 {{needs a real tensor}}
  %v = hc.rfft %u
  hc.return %v
}

// -----

hc.model @m(%u: tensor<f32>) {
  // expected-error @+1 {{needs an axis to transform}}
  %v = hc.fft %u
  hc.return %v
}

// -----

hc.model @m(%u: tensor<8xf32>) {
  // expected-error @+1 {{needs one of backward, ortho, forward for 'norm'}}
  %v = hc.fft %u {norm = none}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<5x!hc.number<complex, f32>>) {
  // expected-error @+1 {{needs 'size' to be at most 9, not 10}}
  %v = hc.irfft %u {size = 10}
  hc.return %v
}
