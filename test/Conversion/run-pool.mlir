// Pools run under upstream's tools, on each component alone.

// RUN: split-file %s %t
// DEFINE: %{run} = --convert-hc-to-linalg | sed '/^module {/r %t/main.mlir' | %{run-linalg} \
// DEFINE:   | FileCheck %s

// RUN: hc-opt %t/pools.mlir %{run}

// The maxima ignore the padding, so they may be negative.
// CHECK: data =
// CHECK-NEXT: [-1, 2]
// CHECK-NEXT: [3, 4]
// CHECK-NEXT: [6, 1]
// The means count it as zeros.
// CHECK-NEXT: [-0.5, 1]
// CHECK-NEXT: [1.5, 1.5]
// CHECK-NEXT: [2, -1]
// The adaptive windows are 0 to 2 and 2 to 4.
// CHECK-NEXT: [3, 4]
// CHECK-NEXT: [6, 4]

//--- pools.mlir
hc.model @pools(%u: tensor<?x1x5x!hc.number<dual, f32>>) {
  %max = hc.max_pool %u {size = 2, padding = [[1, 0]]}
  %mean = hc.avg_pool %u {size = 2, padding = [[1, 0]]}
  %adaptive = hc.adaptive_max_pool %u {size = 2}
  %v = hc.concat %max, %mean, %adaptive {axis = 2}
  hc.return %v
}

//--- main.mlir
func.func private @printMemrefF32(tensor<*xf32>)
func.func @main() {
  %u = arith.constant dense<[[[[-1.0, 2.0], [3.0, -1.0], [0.0, 4.0], [-2.0, 1.0], [6.0, -3.0]]]]> : tensor<1x1x5x2xf32>
  %v = call @pools(%u)
      : (tensor<1x1x5x2xf32>) -> tensor<1x1x8x2xf32>
  %any = tensor.cast %v : tensor<1x1x8x2xf32> to tensor<*xf32>
  call @printMemrefF32(%any) : (tensor<*xf32>) -> ()
  return
}
