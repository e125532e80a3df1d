// The linalg form runs under upstream's tools. Each expected row is
// b + sum of u[o + k - 1] w[k], with (x + ty)(a + tb) = xa + t²yb + t(xb + ya).

// RUN: split-file %s %t
// DEFINE: %{run} = --convert-hc-to-linalg | sed '/^module {/r %t/main.mlir' | %{run-linalg} \
// DEFINE:   | FileCheck %s --check-prefix

// RUN: hc-opt %t/direct.mlir %{run}=COMPLEX
// RUN: hc-opt %t/direct.mlir --hc-karatsuba %{run}=COMPLEX
// RUN: hc-opt %t/winograd.mlir %{run}=COMPLEX
// RUN: hc-opt %t/complex-points.mlir --hc-karatsuba %{run}=COMPLEX
// COMPLEX: data =
// COMPLEX-NEXT: [4, 14]
// COMPLEX-NEXT: [18, 39]
// COMPLEX-NEXT: [5, 22]
// COMPLEX-NEXT: [16, 14]
// COMPLEX-NEXT: [-9, 32]

// RUN: hc-opt %t/direct.mlir --hc-set-algebra=dual %{run}=DUAL
// RUN: hc-opt %t/winograd.mlir --hc-set-algebra=dual %{run}=DUAL
// DUAL: data =
// DUAL-NEXT: [12, 14]
// DUAL-NEXT: [9, 39]
// DUAL-NEXT: [14, 22]
// DUAL-NEXT: [17, 14]
// DUAL-NEXT: [1, 32]

// RUN: hc-opt %t/direct.mlir --hc-set-algebra=double %{run}=DOUBLE
// RUN: hc-opt %t/direct.mlir --hc-set-algebra=double --hc-diagonalize %{run}=DOUBLE
// DOUBLE: data =
// DOUBLE-NEXT: [20, 14]
// DOUBLE-NEXT: [0, 39]
// DOUBLE-NEXT: [23, 22]
// DOUBLE-NEXT: [18, 14]
// DOUBLE-NEXT: [11, 32]

//--- direct.mlir
hc.model @conv(%u: tensor<?x1x5x!hc.number<complex, f32>>) {
  %w = hc.param "w" {shape = [1, ?, 3]}
  %b = hc.param "b"
  %v = hc.conv %u, %w, %b {padding = 1}
  hc.return %v
}

//--- winograd.mlir
hc.model @conv(%u: tensor<?x1x5x!hc.number<complex, f32>>) {
  %w = hc.param "w" {shape = [1, ?, 3]}
  %b = hc.param "b"
  %v = hc.conv %u, %w, %b {padding = 1, tile = 2}
  hc.return %v
}

//--- complex-points.mlir
hc.model @conv(%u: tensor<?x1x5x!hc.number<complex, f32>>) {
  %w = hc.param "w" {shape = [1, ?, 3]}
  %b = hc.param "b"
  %v = hc.conv %u, %w, %b {padding = 1, tile = 4}
  hc.return %v
}

//--- main.mlir
func.func private @printMemrefF32(tensor<*xf32>)
func.func @main() {
  %u = arith.constant dense<[[[[1.0, 2.0], [3.0, -1.0], [0.0, 4.0], [-2.0, 1.0], [5.0, 3.0]]]]> : tensor<1x1x5x2xf32>
  %w = arith.constant dense<[[[[2.0, 1.0], [-1.0, 3.0], [1.0, -2.0]]]]> : tensor<1x1x3x2xf32>
  %b = arith.constant dense<[[10.0, 20.0]]> : tensor<1x2xf32>
  %v = call @conv(%u, %w, %b)
      : (tensor<1x1x5x2xf32>, tensor<1x1x3x2xf32>, tensor<1x2xf32>) -> tensor<1x1x5x2xf32>
  %any = tensor.cast %v : tensor<1x1x5x2xf32> to tensor<*xf32>
  call @printMemrefF32(%any) : (tensor<*xf32>) -> ()
  return
}
