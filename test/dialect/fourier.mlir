// RUN: hc-opt %s --hc-specialize -o %t
// RUN: FileCheck %s < %t
// RUN: hc-opt %t | diff %t -

hc.model @m(%u: tensor<2x5x9x!hc.number<complex, f32>>,
            %x: tensor<7x10xf64>) {
  // CHECK: hc.fft {{.*}} -> tensor<2x5x9x!hc.number<complex, f32>>
  %0 = hc.fft %u {axes = [1, -1], inverse = true, norm = ortho}
  // CHECK: hc.fft {{.*}} -> tensor<7x10x!hc.number<complex, f64>>
  %1 = hc.fft %x
  // CHECK: hc.rfft {{.*}} -> tensor<7x6x!hc.number<complex, f64>>
  %2 = hc.rfft %x
  // CHECK: hc.rfft {{.*}} -> tensor<4x10x!hc.number<complex, f64>>
  %3 = hc.rfft %x {axes = [1, 0]}
  // CHECK: hc.irfft {{.*}} -> tensor<2x5x16xf32>
  %4 = hc.irfft %u {axes = 2}
  // CHECK: hc.irfft {{.*}} -> tensor<2x9x9xf32>
  %5 = hc.irfft %u {axes = [2, 1], size = 9}
  hc.return %0, %1, %2, %3, %4, %5
}
