// RUN: hc-opt %s --hc-specialize --split-input-file --verify-diagnostics

hc.model @m(%u: tensor<4xf32>) {
  // expected-error @+1 {{needs an input of 2 to 5 axes, not 'tensor<4xf32>'}}
  %v = hc.conv %u, %u
  hc.return %v
}

// -----

hc.model @m(%u: tensor<1x1x4xi32>) {
  // expected-error @+1 {{needs floating-point data, not 'tensor<1x1x4xi32>'}}
  %v = hc.conv %u, %u
  hc.return %v
}

// -----

hc.model @m(%u: tensor<1x4x9xf32>, %w: tensor<6x4x3x3xf32>) {
  // expected-error @+1 {{needs a weight of 3 axes for 'tensor<1x4x9xf32>', not 'tensor<6x4x3x3xf32>'}}
  %v = hc.conv %u, %w
  hc.return %v
}

// -----

hc.model @m(%u: tensor<1x4x9xf32>, %w: tensor<6x4x3xf32>) {
  // expected-error @+1 {{cannot divide 4 inputs and 6 outputs into 4 groups}}
  %v = hc.conv %u, %w {groups = 4}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<1x4x9xf32>, %w: tensor<6x4x3xf32>) {
  // expected-error @+1 {{has the weight 'tensor<6x4x3xf32>' for 8 channels, but the input 'tensor<1x4x9xf32>' has 4}}
  %v = hc.conv %u, %w {groups = 2}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<1x4x9xf32>, %w: tensor<6x4x3xf32>, %b: tensor<4xf32>) {
  // expected-error @+1 {{has the bias 'tensor<4xf32>', but 'tensor<6x4x3xf32>' needs 6 values}}
  %v = hc.conv %u, %w, %b
  hc.return %v
}

// -----

hc.model @m(%u: tensor<1x4x9x!hc.number<complex, f32>>, %w: tensor<6x4x3x!hc.number<dual, f32>>) {
  // expected-error @+1 {{mixes algebras: 'tensor<1x4x9x!hc.number<complex, f32>>' and 'tensor<6x4x3x!hc.number<dual, f32>>'}}
  %v = hc.conv %u, %w
  hc.return %v
}

// -----

hc.model @m(%u: tensor<1x4x9xf32>, %w: tensor<6x4x3xf32>) {
  // expected-error @+1 {{has a window of 11 on axis 2, but 'tensor<1x4x9xf32>' has only 10 there with its padding}}
  %v = hc.conv %u, %w {dilation = 5, padding = [[0, 1]]}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<1x4x9xf32>, %w: tensor<6x4x3xf32>) {
  // expected-error @+1 {{has a window of more than 2^40 elements}}
  %v = hc.conv %u, %w {dilation = 1099511627776}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<1x4x9xf32>, %w: tensor<6x4x3xf32>) {
  // expected-error @+1 {{would interpolate at 9 points, and the limit is 8; use a smaller 'tile' or 'piece'}}
  %v = hc.conv %u, %w {tile = 7}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<1x4x9x!hc.number<complex, f32>>, %w: tensor<6x4x3x!hc.number<complex, f32>>) {
  // expected-error @+1 {{would interpolate at 17 points, and the limit is 16}}
  %v = hc.conv %u, %w {tile = 15}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<1x4x9xf32>, %w: tensor<6x4x3xf32>) {
  // expected-error @+1 {{needs one of schoolbook, grouped, karatsuba for 'product', not "fast"}}
  %v = hc.conv %u, %w {product = fast}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<1x4xf32>, %w: tensor<6x4x!hc.number<complex, f32>>) {
  // expected-error @+1 {{needs complex operands for Karatsuba's product, not 'tensor<1x4xf32>' and 'tensor<6x4x!hc.number<complex, f32>>'}}
  %v = hc.dense %u, %w {product = karatsuba}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<f32>) {
  // expected-error @+1 {{needs an input of 1 or more axes, not 'tensor<f32>'}}
  %v = hc.dense %u, %u
  hc.return %v
}

// -----

hc.model @m(%u: tensor<1x4xf32>, %w: tensor<4x6xf32>) {
  // expected-error @+1 {{has the weight 'tensor<4x6xf32>' for 6 channels, but the input 'tensor<1x4xf32>' has 4}}
  %v = hc.dense %u, %w
  hc.return %v
}

// -----

hc.model @m(%u: tensor<3xf32>) {
  // expected-error @+1 {{needs an input of 2 or more axes, not 'tensor<3xf32>'}}
  %v = hc.batch_norm %u, %u, %u, %u, %u
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2x3xf32>, %a: tensor<3xf32>, %b: tensor<2xf32>) {
  // expected-error @+1 {{has the mean 'tensor<2xf32>', but 'tensor<2x3xf32>' needs 3 values}}
  %v = hc.batch_norm %u, %a, %a, %b, %a
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2x3x!hc.number<dual, f32>>, %a: tensor<3x!hc.number<dual, f32>>) {
  // expected-error @+1 {{needs a real variance, not 'tensor<3x!hc.number<dual, f32>>'}}
  %v = hc.batch_norm %u, %a, %a, %a, %a
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2x3xf32>, %a: tensor<3xf32>) {
  // expected-error @+1 {{needs 'eps' to be at least 0}}
  %v = hc.batch_norm %u, %a, %a, %a, %a {eps = -1e-5}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2x3xf32>) {
  // expected-error @+1 {{needs an input of 3 to 5 axes, not 'tensor<2x3xf32>'}}
  %v = hc.avg_pool %u {size = 1}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<1x1x4x4xf32>) {
  // expected-error @+1 {{pads by 2, which leaves a window of 2 with no data}}
  %v = hc.max_pool %u {size = 2, padding = 2}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<1x1x4x4xf32>) {
  // expected-error @+1 {{has a window of 5 on axis 3, but 'tensor<1x1x4x4xf32>' has only 4 there with its padding}}
  %v = hc.avg_pool %u {size = [2, 5]}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2x3xf32>) {
  // expected-error @+1 {{needs an input of 3 to 5 axes, not 'tensor<2x3xf32>'}}
  %v = hc.adaptive_max_pool %u {size = 1}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<1x1x4x4xf32>) {
  // expected-error @+1 {{needs the option 'size'}}
  %v = hc.adaptive_avg_pool %u
  hc.return %v
}

// -----

hc.model @m(%u: tensor<1x1x5xf32>) {
  // expected-error @+1 {{has more than 4194304 outputs for each channel}}
  %v = hc.adaptive_avg_pool %u {size = 10000000000}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<1x2x5xf32>, %w: tensor<2x2x3xf32>) {
  // expected-error @+1 {{would read 1000000003 inputs for a tile, and the limit is 64}}
  %v = hc.conv %u, %w {stride = 1000000000, tile = 2}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<1x2x5xf32>, %w: tensor<2x2x3xf32>) {
  // expected-error @+1 {{needs an integer, a pair or same for 'padding', not "valid"}}
  %v = hc.conv %u, %w {padding = valid}
  hc.return %v
}
