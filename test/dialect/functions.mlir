// RUN: hc-opt %s --hc-specialize -o %t
// RUN: FileCheck %s < %t
// RUN: hc-opt %t | diff %t -

hc.model @m(%u: tensor<2x3x!hc.number<dual, f32>>,
            %x: tensor<4x1x1xf32>,
            %y: tensor<3xf32>,
            %b: tensor<5xi1>) {
  // CHECK: hc.sin {{.*}} -> tensor<2x3x!hc.number<dual, f32>>
  %0 = hc.sin %u
  // CHECK: hc.cos {{.*}} -> tensor<2x3x!hc.number<dual, f32>>
  %1 = hc.cos %u
  // CHECK: hc.pow {{.*}} -> tensor<4x2x3x!hc.number<dual, f32>>
  %2 = hc.pow %u, %x
  // CHECK: hc.atan2 {{.*}} -> tensor<4x1x3xf32>
  %3 = hc.atan2 %y, %x
  // CHECK: hc.maximum {{.*}} -> tensor<4x1x3xf32>
  %4 = hc.maximum %x, %y
  // CHECK: hc.minimum {{.*}} -> tensor<5xi1>
  %5 = hc.minimum %b, %b
  // CHECK: hc.erf {{.*}} -> tensor<3xf32>
  %6 = hc.erf %y
  // CHECK: hc.expm1 {{.*}} -> tensor<3xf32>
  %7 = hc.expm1 %y
  // CHECK: hc.log1p {{.*}} -> tensor<3xf32>
  %8 = hc.log1p %y
  // CHECK: hc.floor {{.*}} -> tensor<3xf32>
  %9 = hc.floor %y
  // CHECK: hc.iota {{.*}} -> tensor<2x3xi64>
  %10 = hc.iota {shape = [2, 3], axis = -1}
  hc.return %0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10
}
