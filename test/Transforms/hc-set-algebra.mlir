// RUN: hc-opt %s --hc-set-algebra=complex | FileCheck %s -DA=complex -DN=8
// RUN: hc-opt %s --hc-set-algebra=dual | FileCheck %s -DA=dual -DN=8
// RUN: hc-opt %s --hc-set-algebra=algebra=double | FileCheck %s -DA=double -DN=8
// RUN: hc-opt %s --hc-set-algebra=real | FileCheck %s -DA=real -DN=4

// A graph can take another algebra, and its open sizes are inferred again.
// RUN: hc-opt %s --hc-set-algebra=dual | hc-opt --hc-set-algebra=real | FileCheck %s -DA=real -DN=4
// RUN: hc-opt %s --hc-set-algebra=real | hc-opt --hc-set-algebra=dual | FileCheck %s -DA=dual -DN=8

// CHECK: func.func @m({{.*}}tensor<1x4xf32>{{.*}}tensor<4x!hc.number<[[A]], f64>>
hc.model @m(%x: tensor<?x4xf32>, %wide: tensor<4x!hc.number<dual, f64>>) {
  // CHECK: hc.make {{.*}} {algebra = [[A]]} {{.*}} -> tensor<1x4x!hc.number<[[A]], f32>>
  %u = hc.make %x, %x {algebra = complex}
  // CHECK: "gain" {{.*}} -> tensor<4x!hc.number<[[A]], f32>>
  %gain = hc.param "gain" {shape = [4], type = !hc.number<complex, f32>}
  %0 = hc.mul %u, %gain
  %1 = hc.concat_parts %0 {axis = 1}
  // CHECK: "fc" {{.*}} -> tensor<10x[[N]]xf32>
  %w = hc.param "fc" {shape = [10, ?]}
  %v = hc.dense %1, %w
  hc.return %v, %wide
}
