// RUN: hc-opt %s --split-input-file --hc-specialize=batch=8 --hc-slice-batch='cpu=avx2 threads=1' -o %t
// RUN: FileCheck %s < %t

// A second run changes nothing.
// RUN: hc-opt %t --split-input-file --hc-slice-batch='cpu=avx2 threads=1' | FileCheck %s

// Only tensors with samples shrink, wherever their batch axis is.
// CHECK-LABEL: func.func @large(%arg0: tensor<1x4x1048576xf32>
// CHECK-SAME: %arg1: tensor<4x1xf32>
// CHECK-SAME: -> (tensor<1x1048576xf32>, tensor<4x1xf32>) attributes {hc.slices = 8 : i64}
// CHECK: hc.transpose {{.*}} -> tensor<4x1x1048576xf32>
hc.model @large(%u: tensor<?x4x1048576xf32>, %gain: tensor<4x1xf32>) {
  %0 = hc.mul %u, %gain
  %1 = hc.transpose %0 {axes = [1, 0, 2]}
  %2 = hc.sum %1 {axes = [0]}
  hc.return %2, %gain
}

// -----

// CHECK-LABEL: func.func @small(%arg0: tensor<8x16xf32>
// CHECK-NOT: hc.slices
hc.model @small(%u: tensor<?x16xf32>) {
  %v = hc.relu %u
  hc.return %v
}

// -----

// CHECK-LABEL: func.func @large_weights(%arg0: tensor<8x1048576xf32>
// CHECK-NOT: hc.slices
hc.model @large_weights(%u: tensor<?x1048576xf32>) {
  %w = hc.param "w" {shape = [64, ?]}
  %v = hc.dense %u, %w
  hc.return %v
}

// -----

// CHECK-LABEL: func.func @across_samples(%arg0: tensor<8x1048576xf32>
// CHECK-NOT: hc.slices
hc.model @across_samples(%u: tensor<?x1048576xf32>) {
  %mean = hc.mean %u {axes = [0]}
  %v = hc.sub %u, %mean
  hc.return %v
}

// -----

// CHECK-LABEL: func.func @literal_batch(%arg0: tensor<1x1048576xf32>
// CHECK-SAME: hc.slices = 8
// CHECK: hc.reshape %arg0 {shape = [-1, 1024, 1024]}
hc.model @literal_batch(%u: tensor<?x1048576xf32>) {
  %v = hc.reshape %u {shape = [8, -1, 1024]}
  hc.return %v
}

// -----

// CHECK-LABEL: func.func @literal_broadcast(%arg0: tensor<8x1x1048576xf32>
// CHECK-NOT: hc.slices
// CHECK: hc.broadcast {{.*}} -> tensor<8x2x1048576xf32>
hc.model @literal_broadcast(%u: tensor<?x1x1048576xf32>) {
  %v = hc.broadcast %u {shape = [8, 2, 1048576]}
  hc.return %v
}
