// RUN: hc-opt %s --hc-set-algebra=dual --split-input-file --verify-diagnostics

// RUN: not hc-opt %s --hc-set-algebra=quaternion 2>&1 | FileCheck %s --check-prefix=NAME
// NAME: --hc-set-algebra needs real, complex, dual or double

// expected-error @+1 {{cannot make the algebra dual: the model has no !hc.number type and no hc.make}}
module {
  hc.model @m(%u: tensor<2xf32>) {
    hc.return %u
  }
}

// -----

// expected-error @+1 {{cannot make the algebra dual: the graph has double numbers in the diagonal basis}}
module {
  func.func @m(%u: tensor<2x!hc.number<double, f32>>) {
    %v = hc.change_basis %u : (tensor<2x!hc.number<double, f32>>) -> tensor<2x!hc.number<double, f32, diagonal>>
    return
  }
}

// -----

hc.model @m(%u: tensor<2x2x!hc.number<complex, f32>>) {
  // expected-error @+1 {{needs complex operands for Karatsuba's product}}
  %v = hc.dense %u, %u {product = karatsuba}
  hc.return %v
}
