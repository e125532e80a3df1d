// RUN: hc-opt %s | hc-opt | FileCheck %s
// RUN: hc-opt %s --mlir-print-op-generic | hc-opt | FileCheck %s

// CHECK-LABEL: hc.cell @halves
// CHECK-SAME: (%[[U:.*]]) [axis, at] {
// CHECK-NEXT: %[[A:.*]] = hc.slice %[[U]] {axis = axis, stop = at}
// CHECK-NEXT: %[[B:.*]] = hc.slice %[[U]] {axis = axis, start = at}
// CHECK-NEXT: hc.return %[[A]], %[[B]]
hc.cell @halves(%u) [axis, at] {
  %a = hc.slice %u {axis = axis, stop = at}
  %b = hc.slice %u {axis = axis, start = at}
  hc.return %a, %b
}

// CHECK-LABEL: hc.cell @one() {
hc.cell @one() {
  %one = hc.constant {value = 1}
  hc.return %one
}

// CHECK-LABEL: hc.model @net(%image: tensor<?x4x!hc.number<dual, f32>>, %label: tensor<i64>) {
// CHECK-NEXT: %[[H:.*]]:2 = hc.call @halves "split" (%image) {at = 2, axis = 1}
// CHECK-NEXT: %[[ONE:.*]] = hc.call @one ()
// CHECK-NEXT: hc.return %[[H]]#1, %[[ONE]], %label
hc.model @net(%image: tensor<?x4x!hc.number<dual, f32>>, %label: tensor<i64>) {
  %left, %right = hc.call @halves "split" (%image) {axis = 1, at = 2}
  %one = hc.call @one ()
  hc.return %right, %one, %label
}
