// RUN: hc-opt %s --hc-fold-batch-norm --split-input-file | FileCheck %s --implicit-check-not=hc.batch_norm

// CHECK-LABEL: func.func @conv
// CHECK: %[[EPS:.*]] = hc.constant {type = f32, value = 2.500000e-01
// CHECK-NEXT: %[[SUM:.*]] = hc.add %arg6, %[[EPS]]
// CHECK-NEXT: %[[ROOT:.*]] = hc.rsqrt %[[SUM]]
// CHECK-NEXT: %[[K:.*]] = hc.mul %arg3, %[[ROOT]]
// CHECK-NEXT: %[[COLUMN:.*]] = hc.reshape %[[K]] {shape = [3, 1, 1]}
// CHECK-NEXT: %[[W:.*]] = hc.mul %arg1, %[[COLUMN]]
// CHECK-NEXT: %[[CENTRE:.*]] = hc.sub %arg5, %arg2
// CHECK-NEXT: %[[SCALED:.*]] = hc.mul %[[K]], %[[CENTRE]]
// CHECK-NEXT: %[[B:.*]] = hc.sub %arg4, %[[SCALED]]
// CHECK-NEXT: %[[V:.*]] = hc.conv %arg0, %[[W]], %[[B]] {padding = 1}
// CHECK-NEXT: return %[[V]]
!vector = tensor<3x!hc.number<dual, f32>>
hc.model @conv(%u: tensor<?x2x8x!hc.number<dual, f32>>, %w: tensor<3x2x3x!hc.number<dual, f32>>,
               %b: !vector, %scale: !vector, %shift: !vector, %mean: !vector,
               %variance: tensor<3xf32>) {
  %0 = hc.conv %u, %w, %b {padding = 1}
  %1 = hc.batch_norm %0, %scale, %shift, %mean, %variance {eps = 0.25}
  hc.return %1
}

// -----

// A layer with no bias gains one, and eps has its default.
// CHECK-LABEL: func.func @dense
// CHECK: hc.constant {type = f64, value = 1.000000e-05
// CHECK: %[[K:.*]] = hc.mul %arg2,
// CHECK: %[[W:.*]] = hc.mul %arg1,
// CHECK-NEXT: %[[SCALED:.*]] = hc.mul %[[K]], %arg3
// CHECK-NEXT: %[[B:.*]] = hc.sub %arg2, %[[SCALED]]
// CHECK-NEXT: hc.dense %arg0, %[[W]], %[[B]]
hc.model @dense(%u: tensor<?x2xf64>, %w: tensor<3x2xf64>, %p: tensor<3xf64>, %mean: tensor<3xf64>) {
  %0 = hc.dense %u, %w
  %1 = hc.batch_norm %0, %p, %p, %mean, %p
  hc.return %1
}

// -----

// CHECK-LABEL: func.func @two_norms
// CHECK: %[[V:.*]] = hc.dense
// CHECK-NEXT: return %[[V]]
hc.model @two_norms(%u: tensor<?x2xf32>, %w: tensor<3x2xf32>, %p: tensor<3xf32>) {
  %0 = hc.dense %u, %w
  %1 = hc.batch_norm %0, %p, %p, %p, %p
  %2 = hc.batch_norm %1, %p, %p, %p, %p
  hc.return %2
}
