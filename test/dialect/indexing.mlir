// RUN: hc-opt %s --hc-specialize -o %t
// RUN: FileCheck %s < %t
// RUN: hc-opt %t | diff %t -

hc.model @m(%u: tensor<2x10x3x!hc.number<dual, f32>>,
            %x: tensor<3xf32>,
            %i: tensor<1x7x1xi32>,
            %edges: tensor<3x9xf32>) {
  // CHECK: hc.roll {{.*}} -> tensor<2x10x3x!hc.number<dual, f32>>
  %0 = hc.roll %u {axes = [1, -1], shift = -4}
  // CHECK: hc.assign {{.*}} -> tensor<2x10x3x!hc.number<dual, f32>>
  %1 = hc.assign %u, %x {axis = 1, start = 2, step = 3}
  // CHECK: hc.frames {{.*}} -> tensor<2x2x3x4x!hc.number<dual, f32>>
  %2 = hc.frames %u {axis = 1, size = 4, step = 5}
  // CHECK: hc.overlap_add {{.*}} -> tensor<2x21x!hc.number<dual, f32>>
  %3 = hc.overlap_add %u {axis = 1, step = 2}
  // CHECK: hc.overlap_add {{.*}} -> tensor<8x10x!hc.number<dual, f32>>
  %4 = hc.overlap_add %u {axis = 0, size = 8}
  // CHECK: hc.gather {{.*}} -> tensor<2x7x3x!hc.number<dual, f32>>
  %5 = hc.gather %u, %i {axis = 1}
  // CHECK: hc.scatter_add {{.*}} -> tensor<2x4x3x!hc.number<dual, f32>>
  %6 = hc.scatter_add %5, %i {axis = -2, size = 4}
  // CHECK: hc.bucketize {{.*}} -> tensor<3xi64>
  %7 = hc.bucketize %x, %edges {right = true}
  // CHECK: hc.matmul {{.*}} -> tensor<2x10x9x!hc.number<dual, f32>>
  %8 = hc.matmul %u, %edges
  hc.return %0, %1, %2, %3, %4, %5, %6, %7, %8
}
