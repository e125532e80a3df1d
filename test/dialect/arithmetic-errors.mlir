// RUN: hc-opt %s --hc-specialize --split-input-file --verify-diagnostics

hc.model @m(%u: tensor<2x3xf32>, %w: tensor<2xf32>) {
  // expected-error @+1 {{cannot broadcast 'tensor<2x3xf32>' with 'tensor<2xf32>'}}
  %v = hc.add %u, %w
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2x!hc.number<complex, f32>>, %w: tensor<2x!hc.number<dual, f32>>) {
  // expected-error @+1 {{mixes algebras: 'tensor<2x!hc.number<complex, f32>>' and 'tensor<2x!hc.number<dual, f32>>'}}
  %v = hc.mul %u, %w
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2x!hc.number<double, f32>>) {
  %w = hc.change_basis %u
  // expected-error @+1 {{mixes bases: 'tensor<2x!hc.number<double, f32>>' and 'tensor<2x!hc.number<double, f32, diagonal>>'}}
  %v = hc.sub %u, %w
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2x!hc.number<complex, f32>>, %w: tensor<2xf64>) {
  // expected-error @+1 {{mixes scalar types: 'tensor<2x!hc.number<complex, f32>>' and 'tensor<2xf64>'}}
  %v = hc.div %u, %w
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2097152x1xf32>, %w: tensor<2097152xf32>) {
  // expected-error @+1 {{would give 'tensor<2097152x2097152xf32>', which has more than 2^40 elements}}
  %v = hc.add %u, %w
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2xi1>) {
  // expected-error @+1 {{cannot compute with booleans; use hc.cast first}}
  %v = hc.add %u, %u
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2xi32>) {
  // expected-error @+1 {{needs floating-point data, not 'tensor<2xi32>'}}
  %v = hc.div %u, %u
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2xi32>) {
  // expected-error @+1 {{needs floating-point data, not 'tensor<2xi32>'}}
  %v = hc.relu %u
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2xi32>) {
  // expected-error @+1 {{needs floating-point data, not 'tensor<2xi32>'}}
  %v = hc.norm %u
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2x!hc.number<complex, f32>>) {
  // expected-error @+1 {{needs a real tensor, not 'tensor<2x!hc.number<complex, f32>>'}}
  %v = hc.rsqrt %u
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2x!hc.number<complex, f32>>) {
  // expected-error @+1 {{needs a real tensor, not 'tensor<2x!hc.number<complex, f32>>'}}
  %v = hc.make %u, %u {algebra = dual}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2x!hc.number<complex, f32>>) {
  // expected-error @+1 {{needs a real tensor, not 'tensor<2x!hc.number<complex, f32>>'}}
  %v = hc.cast %u {type = i32}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2xf32>, %w: tensor<3xf32>) {
  // expected-error @+1 {{cannot broadcast 'tensor<2xf32>' with 'tensor<3xf32>'}}
  %v = hc.make %u, %w {algebra = dual}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2x!hc.number<complex, f32>>) {
  // expected-error @+1 {{needs 'index' to be at most 1, not 2}}
  %v = hc.part %u {index = 2}
  hc.return %v
}

// -----

hc.model @m(%u: tensor<2x!hc.number<complex, f32>>) {
  // expected-error @+1 {{needs double numbers, not 'tensor<2x!hc.number<complex, f32>>'}}
  %v = hc.change_basis %u
  hc.return %v
}

// -----

hc.model @m() {
  // expected-error @+1 {{takes no 'type' beside a dense value}}
  %v = hc.constant {value = dense<1.0> : tensor<2xf32>, type = f64}
  hc.return %v
}

// -----

hc.model @m() {
  // expected-error @+1 {{cannot hold 'tensor<2xf16>'}}
  %v = hc.constant {value = dense<1.0> : tensor<2xf16>}
  hc.return %v
}

// -----

hc.model @m() {
  // expected-error @+1 {{needs 'value' to be at most 2147483647, not 2147483648}}
  %v = hc.constant {value = 2147483648, type = i32}
  hc.return %v
}

// -----

hc.model @m() {
  // expected-error @+1 {{needs an integer for 'value'}}
  %v = hc.constant {value = 0.5, type = i64}
  hc.return %v
}

// -----

hc.model @m() {
  // expected-error @+1 {{cannot hold 'tensor<2x!hc.number<complex, f32>>'}}
  %v = hc.constant {value = dense<"1+2i"> : tensor<2x!hc.number<complex, f32>>}
  hc.return %v
}
