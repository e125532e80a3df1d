// RUN: hc-opt %s --hc-specialize | FileCheck %s --implicit-check-not=hc.cell --implicit-check-not=hc.call

hc.cell @conv(%u) [weight, padding] {
  // A setting stands for an option's value, never for a parameter's name.
  %w = hc.param "weight" {shape = [weight, ?, 3]}
  %v = hc.conv %u, %w {padding = padding}
  hc.return %v
}

hc.cell @block(%u) [width, left] {
  %0 = hc.call @conv "first" (%u) {weight = width, padding = [[left, 0]]}
  %1 = hc.call @conv (%0) {weight = 2, padding = same}
  hc.return %1, %0
}

// CHECK: func.func @net(%[[U:[^:]*]]:
// CHECK-NEXT: %[[W0:.*]] = hc.param "a.first.weight" {{.*}} -> tensor<5x4x3xf32>
// CHECK-NEXT: %[[V0:.*]] = hc.conv %[[U]], %[[W0]] {padding = {{\[}}[1, 0]]} {{.*}} -> tensor<1x5x7xf32>
// CHECK-NEXT: %[[W1:.*]] = hc.param "a.weight" {{.*}} -> tensor<2x5x3xf32>
// CHECK-NEXT: %[[V1:.*]] = hc.conv %[[V0]], %[[W1]] {padding = same} {{.*}} -> tensor<1x2x7xf32>
// CHECK-NEXT: %[[W2:.*]] = hc.param "b.0.weight" {{.*}} -> tensor<6x2x3xf32>
// CHECK-NEXT: %[[V2:.*]] = hc.conv %[[V1]], %[[W2]] {padding = 0} {{.*}} -> tensor<1x6x5xf32>
// CHECK-NEXT: return %[[V2]], %[[V0]]
hc.model @net(%u: tensor<?x4x8xf32>) {
  %outer, %inner = hc.call @block "a" (%u) {width = 5, left = 1}
  %v = hc.call @conv "b.0" (%outer) {weight = 6, padding = 0}
  hc.return %v, %inner
}
