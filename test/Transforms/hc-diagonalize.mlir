// RUN: hc-opt %s --hc-diagonalize --split-input-file -o %t
// RUN: FileCheck %s < %t

// A second run changes nothing.
// RUN: hc-opt %t --hc-diagonalize --split-input-file | diff %t -

// Changes of basis cancel between layers, and each operand changes only once.
// CHECK-LABEL: func.func @chain
// CHECK-NEXT: %[[U:.*]] = hc.change_basis %arg0
// CHECK-NEXT: %[[W:.*]] = hc.change_basis %arg1
// CHECK-NEXT: %[[A:.*]] = hc.conv %[[U]], %[[W]] {{.*}} -> tensor<1x2x4x!hc.number<double, f32, diagonal>>
// CHECK-NEXT: %[[B:.*]] = hc.conv %[[A]], %[[W]]
// CHECK-NEXT: %[[SUM:.*]] = hc.add %[[B]], %[[U]]
// CHECK-NEXT: %[[SQUARE:.*]] = hc.mul %[[SUM]], %[[SUM]]
// CHECK-NEXT: %[[POOL:.*]] = hc.avg_pool %[[SQUARE]]
// CHECK-NEXT: %[[FLAT:.*]] = hc.reshape %[[POOL]]
// CHECK-NEXT: %[[M:.*]] = hc.change_basis %arg2
// CHECK-NEXT: %[[C:.*]] = hc.dense %[[FLAT]], %[[M]]
// CHECK-NEXT: %[[V:.*]] = hc.change_basis %[[C]]
// CHECK-NEXT: return %[[V]] : tensor<1x3x!hc.number<double, f32>>
!j = !hc.number<double, f32>
hc.model @chain(%u: tensor<?x2x4x!j>, %w: tensor<2x2x1x!j>, %matrix: tensor<3x4x!j>) {
  %0 = hc.conv %u, %w
  %1 = hc.conv %0, %w
  %2 = hc.add %1, %u
  %3 = hc.mul %2, %2
  %4 = hc.avg_pool %3 {size = 2}
  %5 = hc.reshape %4 {shape = [-1, 4]}
  %6 = hc.dense %5, %matrix
  hc.return %6
}

// -----

// ReLU works on the standard components.
// CHECK-LABEL: func.func @relu
// CHECK-NEXT: %[[U:.*]] = hc.change_basis %arg0
// CHECK-NEXT: %[[A:.*]] = hc.dense %[[U]], %[[U]]
// CHECK-NEXT: %[[B:.*]] = hc.change_basis %[[A]]
// CHECK-NEXT: %[[C:.*]] = hc.relu %[[B]] : (tensor<2x2x!hc.number<double, f32>>)
// CHECK-NEXT: %[[D:.*]] = hc.change_basis %[[C]]
// CHECK-NEXT: hc.dense %[[D]], %[[U]]
hc.model @relu(%u: tensor<2x2x!hc.number<double, f32>>) {
  %0 = hc.dense %u, %u
  %1 = hc.relu %0
  %2 = hc.dense %1, %u
  hc.return %2
}

// -----

// CHECK-LABEL: func.func @nothing_to_gain
// CHECK-NOT: diagonal
// CHECK: return
hc.model @nothing_to_gain(%u: tensor<2x2x!hc.number<double, f32>>, %x: tensor<2x2xf32>,
                          %c: tensor<2x2x!hc.number<complex, f32>>) {
  %chosen = hc.dense %u, %u {product = grouped}
  %half_real = hc.dense %u, %x
  %no_layer = hc.mul %u, %u
  %complex = hc.dense %c, %c
  hc.return %chosen, %half_real, %no_layer, %complex
}
