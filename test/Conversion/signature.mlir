// RUN: hc-opt %s --hc-specialize=batch=4 --convert-hc-to-linalg -o %t
// RUN: FileCheck %s < %t

// A second conversion changes nothing.
// RUN: hc-opt %t --convert-hc-to-linalg | diff %t -

// Inputs come before parameters, and calls with one scope share theirs.
// CHECK: func.func @net(%arg0: tensor<4x3x2xf32>, %arg1: tensor<5xi64>,
// CHECK-SAME: %arg2: tensor<3x3x2xf32>, %arg3: tensor<3x2xf32>)
// CHECK-SAME: -> (tensor<4x3x2xf32>, tensor<4x3xf32>, tensor<5xi64>)
// CHECK-SAME: inputs = [{algebra = "dual", batched, name = "u"},
// CHECK-SAME:           {algebra = "real", name = "ids"}]
// CHECK-SAME: outputs = [{algebra = "dual", batched, name = "output0"},
// CHECK-SAME:            {algebra = "real", batched, name = "output1"},
// CHECK-SAME:            {algebra = "real", name = "output2"}]
// CHECK-SAME: parameters = [{algebra = "dual", init = "he", name = "fc.weight"},
// CHECK-SAME:               {algebra = "dual", init = "zeros", name = "fc.bias"}]
// CHECK-SAME: slices = 1 : i64, unsplittable = ""

hc.cell @linear(%u) {
  %weight = hc.param "weight" {shape = [3, ?]}
  %bias = hc.param "bias"
  %v = hc.dense %u, %weight, %bias
  hc.return %v
}

hc.model @net(%u: tensor<?x3x!hc.number<dual, f32>>, %ids: tensor<5xi64>) {
  %0 = hc.call @linear "fc" (%u)
  %1 = hc.call @linear "fc" (%0)
  %2 = hc.norm %1
  hc.return %1, %2, %ids
}
