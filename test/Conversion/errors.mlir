// RUN: hc-opt %s --convert-hc-to-linalg --split-input-file --verify-diagnostics

hc.model @m(%u: tensor<2x3xf32>) {
  // expected-note @+1 {{it is first used here}}
  %a = hc.param "w" {shape = [4, ?]}
  %0 = hc.dense %u, %a
  // expected-error @+1 {{the parameter "w" is 'tensor<4x4xf32>' here, but 'tensor<4x3xf32>' before}}
  %b = hc.param "w" {shape = [4, ?]}
  %1 = hc.dense %0, %b
  hc.return %1
}

// -----

// expected-error @+1 {{the model returns nothing}}
hc.model @m(%u: tensor<2xf32>) {
  hc.return
}

// -----

// expected-error @+1 {{a graph needs a body of one block}}
func.func private @f(tensor<2xf32>) -> tensor<2xf32>

// -----

// expected-error @+1 {{a graph cannot take 'tensor<?xf32>'}}
func.func @f(%u: tensor<?xf32>) -> tensor<?xf32> {
  return %u : tensor<?xf32>
}

// -----

func.func @f(%u: tensor<2xf32>) -> tensor<2xf32> {
  // expected-error @+1 {{'arith.addf' op cannot be part of a graph}}
  %v = arith.addf %u, %u : tensor<2xf32>
  return %v : tensor<2xf32>
}

// -----

// expected-error @+1 {{inputs marked hc.batch need the same first size}}
func.func @f(%u: tensor<2xf32> {hc.batch}, %v: tensor<3xf32> {hc.batch}) -> tensor<2xf32> {
  return %u : tensor<2xf32>
}
