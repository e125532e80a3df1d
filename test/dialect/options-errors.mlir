// RUN: hc-opt %s --hc-specialize --split-input-file --verify-diagnostics

hc.model @m(%u: tensor<2x3xf32>) {
  // expected-error @+1 {{needs the option 'axis'}}
  %v = hc.slice %u
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2x3xf32>) {
  // expected-error @+1 {{needs an integer for 'axis', not "last"}}
  %v = hc.slice %u {axis = last}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2x3xf32>) {
  // expected-error @+1 {{needs 'axis' to be at least -2, not -3}}
  %v = hc.slice %u {axis = -3}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2x3xf32>) {
  // expected-error @+1 {{needs 'axis' to be at most 1, not 2}}
  %v = hc.slice %u {axis = 2}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2x3xf32>) {
  // expected-error @+1 {{needs 'after' to be at most 1099511627776, not 1099511627777}}
  %v = hc.pad %u {after = 1099511627777}
  hc.return %v
}

// -----

hc.model @m() {
  // expected-error @+1 {{needs a number for 'value', not "pi"}}
  %v = hc.constant {value = pi}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2x3xf32>) {
  // expected-error @+1 {{needs true or false for 'keep', not 1}}
  %v = hc.sum %u {keep = 1}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2x3xf32>) {
  // expected-error @+1 {{needs one of real, complex, dual, double for 'algebra', not "Dual"}}
  %v = hc.make %u, %u {algebra = Dual}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2x3xf32>) {
  // expected-error @+1 {{needs f32, f64, i32, i64 or i1 for 'type', not}}
  %v = hc.cast %u {type = f16}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<1x1x4x4xf32>) {
  // expected-error @+1 {{needs 2 values for 'size', not 3}}
  %v = hc.max_pool %u {size = [2, 2, 2]}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<1x1x4x4xf32>) {
  // expected-error @+1 {{needs 2 values for 'padding', not 4}}
  %v = hc.max_pool %u {size = 2, padding = [1, 1, 1, 1]}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<1x1x4x4xf32>) {
  // expected-error @+1 {{needs 'padding' to be at least 0, not -1}}
  %v = hc.max_pool %u {size = 2, padding = [[0, -1], 0]}
  hc.return %v
}

// -----

// Only the first fault is reported.
hc.model @m(%u: tensor<1x1x4x4xf32>) {
  // expected-error @+1 {{needs 'size' to be at least 1, not 0}}
  %v = hc.avg_pool %u {size = 0, stride = 0, padding = -1}
  hc.return %v
}
