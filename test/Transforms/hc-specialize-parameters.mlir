// RUN: hc-opt %s --hc-specialize | FileCheck %s --implicit-check-not=unused

hc.model @net(%u: tensor<?x6x8x!hc.number<dual, f32>>, %x: tensor<?x7xf32>) {
  // CHECK: "conv.weight" {init = he, {{.*}} -> tensor<4x3x5x!hc.number<dual, f32>>
  // CHECK: "conv.bias" {init = zeros} : () -> tensor<4x!hc.number<dual, f32>>
  %weight = hc.param "conv.weight" {shape = [4, ?, 5]}
  %bias = hc.param "conv.bias"
  %0 = hc.conv %u, %weight, %bias {groups = 2}

  // CHECK: "scale" {init = ones} : () -> tensor<4x!hc.number<dual, f32>>
  // CHECK: "shift" {init = zeros} : () -> tensor<4x!hc.number<dual, f32>>
  // CHECK: "mean" {init = zeros} : () -> tensor<4x!hc.number<dual, f32>>
  // CHECK: "variance" {init = ones} : () -> tensor<4xf32>
  %scale = hc.param "scale"
  %shift = hc.param "shift"
  %mean = hc.param "mean"
  %variance = hc.param "variance"
  %1 = hc.batch_norm %0, %scale, %shift, %mean, %variance

  // The bias follows a weight that brings a real input into an algebra.
  // CHECK: "fc.weight" {{.*}} -> tensor<2x7x!hc.number<complex, f32>>
  // CHECK: "fc.bias" {init = ones} : () -> tensor<2x!hc.number<complex, f32>>
  %matrix = hc.param "fc.weight" {shape = [2, ?], type = !hc.number<complex, f32>}
  %offset = hc.param "fc.bias" {init = ones}
  %2 = hc.dense %x, %matrix, %offset

  // CHECK: "gain" {{.*}} -> tensor<4x1x!hc.number<dual, f32>>
  // CHECK: "real" {{.*}} -> tensor<f32>
  %gain = hc.param "gain" {shape = [4, 1]}
  %real = hc.param "real" {shape = [], type = f32}
  %3 = hc.mul %gain, %1
  %4 = hc.add %3, %real

  %unused = hc.param "unused"
  hc.return %4, %2
}
