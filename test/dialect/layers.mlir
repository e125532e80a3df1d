// RUN: hc-opt %s --hc-specialize -o %t
// RUN: FileCheck %s < %t

// The description and the graph both survive printing and parsing.
// RUN: hc-opt %s | hc-opt --hc-specialize | diff %t -
// RUN: hc-opt %t | diff %t -
// RUN: hc-opt %t --mlir-print-op-generic | hc-opt | diff %t -

hc.model @m(%line: tensor<2x4x11x!hc.number<complex, f32>>,
            %image: tensor<2x4x8x9x!hc.number<dual, f32>>,
            %volume: tensor<1x2x5x6x7xf32>,
            %w1: tensor<6x4x3x!hc.number<complex, f32>>,
            %w2: tensor<6x2x3x2xf32>,
            %w3: tensor<3x2x1x2x3x!hc.number<double, f32>>,
            %matrix: tensor<5x11x!hc.number<complex, f32>>,
            %bias: tensor<6x!hc.number<complex, f32>>, %four: tensor<4xf32>) {
  // CHECK: hc.conv {{.*}} -> tensor<2x6x9x!hc.number<complex, f32>>
  %0 = hc.conv %line, %w1, %bias
  // CHECK: hc.conv {{.*}} -> tensor<2x6x6x!hc.number<complex, f32>>
  %1 = hc.conv %line, %w1 {stride = 2, padding = 1}
  // CHECK: hc.conv {{.*}} -> tensor<2x6x1x!hc.number<complex, f32>>
  %2 = hc.conv %line, %w1 {dilation = 5}
  // CHECK: hc.conv {{.*}} -> tensor<2x6x4x!hc.number<complex, f32>>
  %3 = hc.conv %line, %w1 {stride = 3, dilation = 2, padding = same}
  // CHECK: hc.conv {{.*}} -> tensor<2x6x9x!hc.number<complex, f32>>
  %4 = hc.conv %line, %w1 {product = karatsuba, tile = 14}
  // CHECK: hc.conv {{.*}} -> tensor<2x6x9x5x!hc.number<dual, f32>>
  %5 = hc.conv %image, %w2 {groups = 2, padding = [[0, 3], same], stride = [1, 2]}
  // CHECK: hc.conv {{.*}} -> tensor<1x3x5x5x5x!hc.number<double, f32>>
  %6 = hc.conv %volume, %w3

  // CHECK: hc.dense {{.*}} -> tensor<2x4x5x!hc.number<complex, f32>>
  %7 = hc.dense %line, %matrix
  // CHECK: hc.batch_norm {{.*}} -> tensor<2x4x8x9x!hc.number<dual, f32>>
  %8 = hc.batch_norm %image, %four, %four, %four, %four {eps = 0}

  // CHECK: hc.avg_pool {{.*}} -> tensor<2x4x3x!hc.number<complex, f32>>
  %9 = hc.avg_pool %line {size = 3}
  // CHECK: hc.max_pool {{.*}} -> tensor<2x4x4x5x!hc.number<dual, f32>>
  %10 = hc.max_pool %image {size = 3, stride = 2, padding = 1}
  // CHECK: hc.max_pool {{.*}} -> tensor<1x2x5x3x3xf32>
  %11 = hc.max_pool %volume {size = [1, 2, 3], padding = same}
  // CHECK: hc.adaptive_avg_pool {{.*}} -> tensor<2x4x1x1x!hc.number<dual, f32>>
  %12 = hc.adaptive_avg_pool %image {size = 1}
  // CHECK: hc.adaptive_max_pool {{.*}} -> tensor<2x4x3x20x!hc.number<dual, f32>>
  %13 = hc.adaptive_max_pool %image {size = [3, 20]}
  hc.return %0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13
}
