// RUN: hc-opt %s --hc-autodiff | FileCheck %s

// The adjoint is swapped at the seed and at the results, and nowhere between.
// CHECK: func.func @m(%[[U:.*]]: tensor<{{.*}} {hc.batch, hc.name = "u"}, %[[SEED:.*]]: tensor<{{.*}} {hc.batch, hc.name = "grad.output"})
// CHECK-SAME: {hc.name = "output"}, {{.*}} {hc.name = "grad.u"}, {{.*}} {hc.name = "grad.w"})
// CHECK: %[[G:.*]] = hc.swap %[[SEED]]
// CHECK-NOT: hc.swap
// CHECK: %[[DU:.*]] = hc.conv %[[G]]
// CHECK-NEXT: %[[DW:.*]] = hc.conv_filter %[[U]], %[[G]]
// CHECK-DAG: hc.swap %[[DU]]
// CHECK-DAG: hc.swap %[[DW]]

// The backward graph takes the same rewrites.
// RUN: hc-opt %s --hc-autodiff --hc-karatsuba | FileCheck %s --check-prefix=KARATSUBA
// KARATSUBA-COUNT-3: product = karatsuba
// RUN: hc-opt %s --hc-set-algebra=double --hc-autodiff --hc-diagonalize --convert-hc-to-linalg \
// RUN:   | FileCheck %s --check-prefix=DIAGONAL
// DIAGONAL-COUNT-3: diagonal, direct"
// RUN: hc-opt %s --hc-specialize=batch=8 --hc-autodiff --hc-choose-schemes="cpu=avx2 threads=2" \
// RUN:   --convert-hc-to-linalg | FileCheck %s --check-prefix=WINOGRAD
// WINOGRAD-COUNT-3: scheme = "{{.*[FC]\(}}

// Each of the three dual products takes three multiplications.
// RUN: hc-opt %s --hc-set-algebra=dual --hc-autodiff --convert-hc-to-linalg \
// RUN:   | FileCheck %s --check-prefix=DUAL --implicit-check-not=arith.mulf
// DUAL-COUNT-9: arith.mulf

// RUN: hc-opt %s --hc-autodiff=only=w | FileCheck %s --check-prefix=ONLY --implicit-check-not=grad.u
// ONLY: grad.w
// RUN: not hc-opt %s --hc-autodiff=only=bias 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// UNKNOWN: no floating-point input or parameter 'bias' can have a gradient

hc.model @m(%u: tensor<?x64x16x16x!hc.number<complex, f32>>) {
  %w = hc.param "w" {shape = [64, ?, 3, 3]}
  %v = hc.conv %u, %w {padding = 1}
  hc.return %v
}
