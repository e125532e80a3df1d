// RUN: hc-opt %s --hc-specialize --split-input-file --verify-diagnostics

hc.model @m(%u: tensor<2x3xf32>) {
  // expected-error @+1 {{needs 2 values for 'shift', not 3}}
  %v = hc.roll %u {shift = [1, 2, 3]}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2x6xf32>, %w: tensor<3xf32>) {
  // expected-error @+1 {{cannot broadcast 'tensor<3xf32>' to the slice, which is 'tensor<2x2xf32>'}}
  %v = hc.assign %u, %w {axis = 1, stop = 2}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<6xf32>) {
  // expected-error @+1 {{needs 'size' to be at most 6, not 7}}
  %v = hc.frames %u {axis = 0, size = 7}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2x6xf32>) {
  // expected-error @+1 {{needs an 'axis' before the last}}
  %v = hc.overlap_add %u {axis = 1}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2x6xf32>) {
  // expected-error @+1 {{needs 'size' to be at least 8, not 7}}
  %v = hc.overlap_add %u {axis = 0, step = 2, size = 7}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2x6xf32>) {
  // expected-error @+1 {{would give more than 2^40 elements}}
  %v = hc.overlap_add %u {axis = 0, step = 1000000000000}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2x6xi1>) {
  // expected-error @+1 {{cannot compute with booleans}}
  %v = hc.overlap_add %u {axis = 0}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<6xf32>) {
  // expected-error @+1 {{needs an index of i32 or i64, not 'tensor<6xf32>'}}
  %v = hc.gather %u, %u {axis = 0}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2x6xf32>, %w: tensor<4xi64>) {
  // expected-error @+1 {{they need one rank, and sizes that broadcast}}
  %v = hc.gather %u, %w {axis = 1}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<6xf32>, %w: tensor<4xi64>) {
  // expected-error @+1 {{cannot index 'tensor<6xf32>' by 'tensor<4xi64>'}}
  %v = hc.scatter_add %u, %w {axis = 0, size = 3}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<6xf32>, %w: tensor<6xi64>) {
  // expected-error @+1 {{needs the option 'size'}}
  %v = hc.scatter_add %u, %w {axis = 0}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<6xf32>, %w: tensor<2x4xf32>) {
  // expected-error @+1 {{needs a last axis of edges}}
  %v = hc.bucketize %u, %w
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2x6xf32>) {
  // expected-error @+1 {{cannot multiply 'tensor<2x6xf32>' by 'tensor<2x6xf32>'}}
  %v = hc.matmul %u, %u
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2x3x3xf32>, %w: tensor<4x3x3xf32>) {
  // expected-error @+1 {{cannot multiply}}
  %v = hc.matmul %u, %w
  hc.return %v
}

// -----

hc.model @m(%u: tensor<6xf32>, %w: tensor<6x2xf32>) {
  // expected-error @+1 {{axes}}
  %v = hc.matmul %u, %w
  hc.return %v
}
