// RUN: hc-opt %s --hc-specialize --split-input-file --verify-diagnostics

hc.model @m(%u: tensor<3x!hc.number<complex, f32>>) {
  // expected-error @+1 {{needs a real tensor}}
  %v = hc.erf %u
  hc.return %v
}

// -----

hc.model @m(%u: tensor<3xf32>, %w: tensor<3x!hc.number<complex, f32>>) {
  // expected-error @+1 {{needs a real tensor}}
  %v = hc.atan2 %u, %w
  hc.return %v
}

// -----

hc.model @m(%u: tensor<3xi32>) {
  // expected-error @+1 {{needs floating-point data}}
  %v = hc.pow %u, %u
  hc.return %v
}

// -----

hc.model @m(%u: tensor<3x!hc.number<complex, f32>>) {
  // expected-error @+1 {{needs real numbers or integers}}
  %v = hc.maximum %u, %u
  hc.return %v
}
