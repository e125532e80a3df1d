// RUN: hc-opt %s --hc-specialize --split-input-file --verify-diagnostics

hc.model @m(%u: tensor<2x3xf32>) {
  // expected-error @+1 {{has more than one size of -1}}
  %v = hc.reshape %u {shape = [-1, -1]}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2x3xf32>) {
  // expected-error @+1 {{cannot put the 6 elements of 'tensor<2x3xf32>' in the shape [3, 1]}}
  %v = hc.reshape %u {shape = [3, 1]}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2x3xf32>) {
  // expected-error @+1 {{cannot put the 6 elements of 'tensor<2x3xf32>' in the shape [4, -1]}}
  %v = hc.reshape %u {shape = [4, -1]}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2x3xf32>) {
  // expected-error @+1 {{cannot put the 6 elements of 'tensor<2x3xf32>' in the shape [0, -1]}}
  %v = hc.reshape %u {shape = [0, -1]}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2x3xf32>) {
  // expected-error @+1 {{needs 'axes' to name every axis of 'tensor<2x3xf32>'}}
  %v = hc.transpose %u {axes = [1]}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2x3xf32>) {
  // expected-error @+1 {{names axis 1 twice}}
  %v = hc.transpose %u {axes = [1, -1]}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2x3xf32>) {
  // expected-error @+1 {{names axis 2, which 'tensor<2x3xf32>' lacks}}
  %v = hc.sum %u {axes = [2]}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2x3xf32>) {
  // expected-error @+1 {{takes nothing from 2 up to 2}}
  %v = hc.slice %u {axis = 1, start = -1, stop = 2}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2x3xf32>) {
  // expected-error @+1 {{needs 'stop' to be at most 3, not 4}}
  %v = hc.slice %u {axis = 1, stop = 4}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2x3xf32>) {
  // expected-error @+1 {{needs 'step' to be at least 1, not -1}}
  %v = hc.slice %u {axis = 1, step = -1}
  hc.return %v
}

// -----

hc.model @m() {
  // expected-error @+1 {{needs at least one tensor}}
  %v = hc.concat {axis = 0}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2x3xf32>, %w: tensor<2x4xf32>) {
  // expected-error @+1 {{cannot join 'tensor<2x3xf32>' and 'tensor<2x4xf32>' along axis 0}}
  %v = hc.concat %u, %w {axis = 0}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2x3xf32>, %w: tensor<2xf32>) {
  // expected-error @+1 {{cannot join 'tensor<2x3xf32>' and 'tensor<2xf32>' along axis 1}}
  %v = hc.concat %u, %w {axis = 1}
  hc.return %v
}

// -----

hc.model @m(%x: tensor<2xf32>, %u: tensor<2x!hc.number<dual, f32>>, %w: tensor<2x!hc.number<double, f32>>) {
  // expected-error @+1 {{mixes algebras: 'tensor<2x!hc.number<dual, f32>>' and 'tensor<2x!hc.number<double, f32>>'}}
  %v = hc.concat %x, %u, %w {axis = 0}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2xi32>) {
  // expected-error @+1 {{needs floating-point data, not 'tensor<2xi32>'}}
  %v = hc.concat_parts %u {axis = 0}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2xi32>) {
  // expected-error @+1 {{needs floating-point data, not 'tensor<2xi32>'}}
  %v = hc.mean %u
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2xi1>) {
  // expected-error @+1 {{cannot compute with booleans; use hc.cast first}}
  %v = hc.sum %u
  hc.return %v
}

// -----

hc.model @m(%u: tensor<f32>) {
  // expected-error @+1 {{needs a tensor with an axis, not 'tensor<f32>'}}
  %v = hc.concat %u, %u {axis = 0}
  hc.return %v
}
