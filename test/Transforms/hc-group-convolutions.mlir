// RUN: hc-opt %s --hc-group-convolutions | FileCheck %s

hc.model @m(%line: tensor<2x2x3x!hc.number<complex, f32>>, %c: tensor<2x2x!hc.number<complex, f32>>,
            %d: tensor<2x2x!hc.number<dual, f32>>, %j: tensor<2x2x!hc.number<double, f32>>,
            %x: tensor<2x2xf32>) {
  // CHECK: hc.conv {{.*}} {product = grouped}
  %0 = hc.conv %line, %line
  // CHECK: hc.dense {{.*}} {product = grouped}
  %1 = hc.dense %d, %d
  // CHECK: hc.dense {{.*}} {product = grouped}
  %2 = hc.dense %j, %j
  // CHECK: hc.dense {{.*}} {product = karatsuba}
  %3 = hc.dense %c, %c {product = karatsuba}
  // CHECK: hc.dense {{[^{]*}} :
  %4 = hc.dense %x, %c
  // CHECK: hc.dense {{[^{]*}} :
  %5 = hc.dense %x, %x
  // CHECK: hc.change_basis {{[^{]*}} :
  %6 = hc.change_basis %j
  // CHECK: hc.dense {{[^{]*}} :
  %7 = hc.dense %6, %6
  hc.return %0
}
