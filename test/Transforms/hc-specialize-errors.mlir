// RUN: hc-opt %s --hc-specialize --split-input-file --verify-diagnostics

hc.model @m(%u: tensor<2x3xf32>) {
  // expected-error @+1 {{"w" needs a list for 'shape', not 4}}
  %w = hc.param "w" {shape = 4}
  %v = hc.dense %u, %w
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2x3xf32>) {
  // expected-error @+1 {{"w" needs a 'shape', since its use does not imply one}}
  %w = hc.param "w"
  %v = hc.add %u, %w
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2x3xf32>) {
  // expected-error @+1 {{"w" needs a positive size or ?, not 0}}
  %w = hc.param "w" {shape = [0, ?]}
  %v = hc.dense %u, %w
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2x3xf32>) {
  // expected-error @+1 {{"w" needs a positive size or ?, not "features"}}
  %w = hc.param "w" {shape = [features, ?]}
  %v = hc.dense %u, %w
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2x3xf32>) {
  // expected-error @+1 {{"w" needs a size for axis 0 in its 'shape', since its use does not imply one}}
  %w = hc.param "w"
  %v = hc.dense %u, %w
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2x3xf32>) {
  // expected-error @+1 {{"w" needs a 'type' such as f32 or !hc.number<complex, f32>}}
  %w = hc.param "w" {shape = [2]}
  %v = hc.relu %w
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2x3xf32>) {
  // expected-error @+1 {{"w" needs a 'type' such as}}
  %w = hc.param "w" {shape = [2, ?], type = complex}
  %v = hc.dense %u, %w
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2x3xf32>) {
  // expected-error @+1 {{needs one of he, glorot, zeros, ones for 'init', not "xavier"}}
  %w = hc.param "w" {shape = [2, ?], init = xavier}
  %v = hc.dense %u, %w
  hc.return %v
}

// -----

hc.model @a(%u: tensor<2xf32>) {
  hc.return %u
}
// expected-error @+1 {{a file may hold only one hc.model}}
hc.model @b(%u: tensor<2xf32>) {
  hc.return %u
}

// -----

// expected-error @+1 {{the file has cells but no hc.model}}
module {
  hc.cell @c(%u) {
    hc.return %u
  }
}

// -----

hc.cell @a(%u) {
  %v = hc.call @b (%u)
  hc.return %v
}
hc.cell @b(%u) {
  // expected-error @+1 {{cells may not be recursive: @a calls @b calls @a}}
  %v = hc.call @a (%u)
  hc.return %v
}
hc.model @m(%u: tensor<2xf32>) {
  %v = hc.call @a (%u)
  hc.return %v
}

// -----

hc.cell @inner(%u) [list] {
  hc.return %u
}
hc.cell @outer(%u) [list] {
  // expected-error @+1 {{lists are nested too deeply}}
  %v = hc.call @inner (%u) {list = [list]}
  hc.return %v
}
hc.model @m(%u: tensor<2xf32>) {
  %v = hc.call @outer (%u) {list = [[1]]}
  hc.return %v
}
