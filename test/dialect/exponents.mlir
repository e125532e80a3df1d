// RUN: hc-opt %s | FileCheck %s
hc.model @m(%u: tensor<2xf32>) {
  // CHECK: value = 1.000000e-05
  %0 = hc.constant {value = 1e-5}
  // CHECK: eps = 1.000000e-05
  %1 = hc.batch_norm %u, %u, %u, %u, %u {eps = 1E-5}
  // CHECK: eps = 1.000000e+05
  %2 = hc.batch_norm %u, %u, %u, %u, %u {eps = 1e5}
  // CHECK: eps = 1.000000e+05
  %3 = hc.batch_norm %u, %u, %u, %u, %u {eps = 1e+5}
  hc.return %0
}
