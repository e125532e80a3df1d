// RUN: hc-opt %s --hc-specialize | FileCheck %s -DN=1 -DA=complex
// RUN: hc-opt %s --hc-specialize="batch=8 algebra=dual" | FileCheck %s -DN=8 -DA=dual

// A graph can take another batch size, and only inputs with a ? follow it.
// RUN: hc-opt %s --hc-specialize=batch=3 | hc-opt --hc-specialize=batch=5 \
// RUN:   | FileCheck %s -DN=5 -DA=complex

// RUN: not hc-opt %s --hc-specialize=batch=1000000000000 2>&1 | FileCheck %s --check-prefix=HUGE
// HUGE: error: cannot take a batch of 1000000000000

// CHECK: func.func @net(
// CHECK-SAME: tensor<[[N]]x2x3x!hc.number<[[A]], f32>> {hc.batch, hc.name = "u"}
// CHECK-SAME: tensor<3x1xf32> {hc.name = "gain"}
// CHECK-SAME: -> tensor<[[N]]x6x!hc.number<[[A]], f32>>
// CHECK: hc.reshape {{.*}} -> tensor<[[N]]x6x!hc.number<[[A]], f32>>
hc.model @net(%u: tensor<?x2x3x!hc.number<complex, f32>>, %gain: tensor<3x1xf32>) {
  %v = hc.reshape %u {shape = [-1, 6]}
  hc.return %v
}
