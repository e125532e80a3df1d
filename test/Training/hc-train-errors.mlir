// RUN: hc-opt %s --hc-train --split-input-file --verify-diagnostics

// expected-error @+1 {{training needs a model with one output, and this has 2}}
hc.model @m(%u: tensor<?x3xf32>) {
  hc.return %u, %u
}

// -----

// expected-error @+1 {{training needs an input with ? as its first size}}
hc.model @m(%u: tensor<2x3xf32>) {
  hc.return %u
}

// -----

// expected-error @+1 {{training needs the batch of 1 as the output's first size}}
hc.model @m(%u: tensor<?x3xf32>) {
  %v = hc.sum %u
  hc.return %v
}

// -----

// expected-error @+1 {{the output depends on no parameter that could be trained}}
hc.model @m(%u: tensor<?x3xf32>) {
  %w = hc.param "w" {shape = [3], frozen = true}
  %v = hc.mul %u, %w
  hc.return %v
}

// -----

hc.model @m(%u: tensor<?x3xf32>) {
  // expected-error @+1 {{training keeps names like "optimizer.w" for the optimiser}}
  %w = hc.param "optimizer.w" {shape = [3]}
  %v = hc.mul %u, %w
  hc.return %v
}

// -----

hc.model @m(%u: tensor<?x3x!hc.number<dual, f32>>) {
  // expected-error @+1 {{the loss cross-entropy needs a real output}}
  %v = hc.relu %u
  hc.return %v
}

// -----

hc.model @m(%u: tensor<?xf32>) {
  // expected-error @+1 {{the loss cross-entropy needs classes along axis 1}}
  %v = hc.relu %u
  hc.return %v
}

// -----

hc.model @m(%u: tensor<?x3xf32>) {
  // expected-error @+1 {{the loss cross-entropy needs a floating-point output}}
  %v = hc.cast %u {type = i32}
  hc.return %v
}
