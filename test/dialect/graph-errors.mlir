// RUN: hc-opt %s --split-input-file --verify-diagnostics

func.func @f(%u: tensor<2x!hc.number<complex, f32>>) {
  // expected-error @+1 {{gives 'tensor<2xf32>', not 'tensor<3xf32>'}}
  %v = hc.norm %u : (tensor<2x!hc.number<complex, f32>>) -> tensor<3xf32>
  return
}

// -----

func.func @f(%u: tensor<2xf32>, %w: tensor<3xf32>) {
  // expected-error @+1 {{cannot broadcast 'tensor<2xf32>' with 'tensor<3xf32>'}}
  %v = hc.add %u, %w : (tensor<2xf32>, tensor<3xf32>) -> tensor<3xf32>
  return
}

// -----

func.func @f(%u: tensor<?xf32>) {
  // expected-error @+1 {{must be a tensor of fixed, non-zero size}}
  %v = hc.relu %u : (tensor<?xf32>) -> tensor<?xf32>
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{needs types outside a model or a cell}}
  %v = hc.constant {value = 1}
  return
}

// -----

hc.model @m(%u: tensor<2x3xf32>) {
  // expected-error @+1 {{takes no types inside a model or a cell}}
  %0 = hc.constant {value = 1} : () -> tensor<f32>
  %v = hc.relu %u
  hc.return %v
}

// -----

func.func @f() -> tensor<2xf32> {
  // expected-error @+1 {{has the 'type' f64, but gives 'tensor<2xf32>'}}
  %v = hc.param "w" {type = f64} : () -> tensor<2xf32>
  return %v : tensor<2xf32>
}

// -----

func.func @f() -> tensor<2xf32> {
  // expected-error @+1 {{has the 'shape' [3], but gives 'tensor<2xf32>'}}
  %v = hc.param "w" {shape = [3]} : () -> tensor<2xf32>
  return %v : tensor<2xf32>
}
