// RUN: hc-opt %s --hc-specialize --canonicalize | FileCheck %s

// CHECK: func.func @m(%[[U:[^:]*]]:
// CHECK-NEXT: %[[V:.*]] = hc.change_basis %[[U]]
// CHECK-NEXT: return %[[U]], %[[V]]
hc.model @m(%u: tensor<3x!hc.number<double, f32>>) {
  %0 = hc.change_basis %u
  %twice = hc.change_basis %0
  %thrice = hc.change_basis %twice
  hc.return %twice, %thrice
}
