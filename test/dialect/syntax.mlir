// RUN: hc-opt %s | hc-opt | FileCheck %s

// Options print in alphabetical order, with words bare and integers untyped.

// CHECK-LABEL: hc.model @options(%u: tensor<?x4xf32>)
hc.model @options(%u: tensor<?x4xf32>) {
  // CHECK-NEXT: %[[W:.*]] = hc.param "a.b c" {init = ones, shape = [8, ?], type = !hc.number<dual, f64>}
  %w = hc.param "a.b c" {shape = [8, ?], type = !hc.number<dual, f64>, init = ones}
  // CHECK-NEXT: hc.conv %u, %[[W]] {padding = {{\[}}[0, 1], same, 2], product = grouped}
  %0 = hc.conv %u, %w {product = "grouped", padding = [[0, 1], same, 2]}
  // CHECK-NEXT: hc.sum %u {axes = [], keep = false}
  %1 = hc.sum %u {axes = [], keep = false}
  // CHECK-NEXT: hc.cast %u {type = i64}
  %2 = hc.cast %u {type = i64}
  // CHECK-NEXT: hc.relu %u{{$}}
  %3 = hc.relu %u {}
  // CHECK-NEXT: {eps = 3.000000e-05 : f64}
  %4 = hc.batch_norm %u, %u, %u, %u, %u {eps = 3e-5}
  // CHECK-NEXT: {eps = 1.500000e-03 : f64}
  %5 = hc.batch_norm %u, %u, %u, %u, %u {eps = 1.5e-3}
  // CHECK-NEXT: hc.constant {value = dense<[1, 2]> : tensor<2xi32>}
  %6 = hc.constant {value = dense<[1, 2]> : tensor<2xi32>}
  hc.return %0
}
