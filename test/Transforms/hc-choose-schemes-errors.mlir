// RUN: hc-opt %s --hc-choose-schemes=strict --split-input-file --verify-diagnostics

hc.model @m(%u: tensor<2x2x!hc.number<complex, f32>>) {
  // expected-error @+1 {{--strict rules out this layer's scheme: karatsuba, direct}}
  %v = hc.dense %u, %u {product = karatsuba}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<1x4x9xf32>, %w: tensor<6x4x3xf32>) {
  // expected-error @+1 {{--strict rules out this layer's scheme: real, F(2,3)}}
  %v = hc.conv %u, %w {tile = 2}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2x2x!hc.number<double, f32>>) {
  %0 = hc.change_basis %u
  // expected-error @+1 {{--strict rules out this layer's scheme: diagonal, direct}}
  %v = hc.dense %0, %0
  hc.return %v
}
