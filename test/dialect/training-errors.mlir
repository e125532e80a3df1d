// RUN: hc-opt %s --hc-specialize --split-input-file --verify-diagnostics

hc.model @m(%u: tensor<3xf32>, %t: tensor<3x!hc.number<complex, f32>>) {
  // expected-error @+1 {{needs a real tensor, not 'tensor<3x!hc.number<complex, f32>>'}}
  %v = hc.gate %u, %t
  hc.return %v
}

// -----

hc.model @m(%u: tensor<3x!hc.number<complex, f32>>) {
  // expected-error @+1 {{needs real numbers or integers, not 'tensor<3x!hc.number<complex, f32>>'}}
  %v = hc.compare %u, %u {predicate = lt}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<3xf32>) {
  // expected-error @+1 {{needs one of eq, ne, lt, le, gt, ge for 'predicate'}}
  %v = hc.compare %u, %u {predicate = less}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<3xf32>) {
  // expected-error @+1 {{needs a condition of i1, not 'tensor<3xf32>'}}
  %v = hc.select %u, %u, %u
  hc.return %v
}

// -----

hc.model @m(%c: tensor<2xi1>, %u: tensor<3xf32>) {
  // expected-error @+1 {{cannot broadcast 'tensor<2xi1>' with 'tensor<3xf32>'}}
  %v = hc.select %c, %u, %u
  hc.return %v
}

// -----

hc.model @m(%u: tensor<3x!hc.number<complex, f32>>) {
  // expected-error @+1 {{needs a 'type' such as !hc.number<dual, f32>}}
  %v = hc.reinterpret %u {type = f32}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<3xf32>) {
  // expected-error @+1 {{cannot see the components of 'tensor<3xf32>' as '!hc.number<complex, f32>'}}
  %v = hc.reinterpret %u {type = !hc.number<complex, f32>}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<3xf32>) {
  // expected-error @+1 {{cannot broadcast 'tensor<3xf32>' to [3, 1]}}
  %v = hc.broadcast %u {shape = [3, 1]}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<3xf32>) {
  // expected-error @+1 {{names axis 1, which 'tensor<3xf32>' lacks}}
  %v = hc.flip %u {axes = 1}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<3x!hc.number<complex, f32>>) {
  // expected-error @+1 {{needs a real tensor}}
  %v = hc.max %u
  hc.return %v
}

// -----

hc.model @m(%u: tensor<3xf32>) {
  // expected-error @+1 {{cannot count in booleans}}
  %v = hc.iota {shape = [3], axis = 0, type = i1}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<3xi64>) {
  // expected-error @+1 {{needs a key of tensor<i64>, not 'tensor<3xi64>'}}
  %v = hc.uniform %u {shape = [3]}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<i64>) {
  // expected-error @+1 {{needs f32 or f64 for 'type'}}
  %v = hc.uniform %u {shape = [3], type = i32}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<3xf32>) {
  // expected-error @+1 {{needs 'rate' to be from 0 to 1}}
  %v = hc.dropout %u {rate = 1.5}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2x3xf32>, %p: tensor<3xf32>) {
  // expected-error @+1 {{needs 'momentum' to be from 0 to 1}}
  %v = hc.batch_norm %u, %p, %p, %p, %p {momentum = 2}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2x3x!hc.number<complex, f32>>, %p: tensor<3xf32>) {
  // expected-error @+1 {{has the scale 'tensor<3xf32>', but 'tensor<2x3x!hc.number<complex, f32>>' needs 3x2 values}}
  %v = hc.batch_norm %u, %p, %p, %p, %p {norm = split}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2x4x!hc.number<complex, f32>>, %p: tensor<4xf32>, %m: tensor<4x3xf32>) {
  // expected-error @+1 {{needs a covariance of f64, not 'tensor<4x3xf32>'}}
  %v = hc.batch_norm %u, %m, %p, %p, %m {norm = whiten}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<1x4x9xf32>, %w: tensor<6x4x3xf32>) {
  // expected-error @+1 {{for 6 channels, but the input 'tensor<1x4x9xf32>' has 4}}
  %v = hc.conv_transpose %u, %w
  hc.return %v
}

// -----

hc.model @m(%u: tensor<1x4x2xf32>, %w: tensor<4x4x3xf32>) {
  // expected-error @+1 {{has padding that leaves nothing of axis 2}}
  %v = hc.conv_transpose %u, %w {padding = 2}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<1x4x9xf32>, %w: tensor<4x4x3xf32>) {
  // expected-error @+1 {{takes 'tile' and 'piece' only at a stride of 1}}
  %v = hc.conv_transpose %u, %w {stride = 2, tile = 2}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<1x4x9xf32>, %w: tensor<4x1x3xf32>) {
  // expected-error @+1 {{cannot divide 4 inputs into 8 groups}}
  %v = hc.conv %u, %w {groups = 8}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2x4x9xf32>) {
  // expected-error @+1 {{has the output 'tensor<2x4x9xf32>', but 'tensor<2x4x9xf32>' needs 2x4x7 values}}
  %v = hc.conv_filter %u, %u {size = 3}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<1x1x4xf32>, %k: tensor<1x1x2xf32>) {
  // expected-error @+1 {{has the key 'tensor<1x1x2xf32>', but 'tensor<1x1x4xf32>' needs 1x1x4 values}}
  %v = hc.max_pool %u, %k {size = 2}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<1x1x4xf32>) {
  // expected-error @+1 {{needs 1x1x2 values}}
  %v = hc.unpool %u, %u {kind = max, size = 2}
  hc.return %v
}
