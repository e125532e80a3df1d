// RUN: hc-opt %s --hc-karatsuba | FileCheck %s

hc.model @m(%line: tensor<2x2x3x!hc.number<complex, f32>>, %c: tensor<2x2x!hc.number<complex, f32>>,
            %d: tensor<2x2x!hc.number<dual, f32>>, %j: tensor<2x2x!hc.number<double, f32>>,
            %x: tensor<2x2xf32>) {
  // CHECK: hc.conv {{.*}} {product = karatsuba}
  %0 = hc.conv %line, %line
  // CHECK: hc.dense {{.*}} {product = karatsuba}
  %1 = hc.dense %c, %c
  // CHECK: hc.dense {{.*}} {product = grouped}
  %2 = hc.dense %c, %c {product = grouped}
  // CHECK: hc.dense {{[^{]*}} :
  %3 = hc.dense %x, %c
  // CHECK: hc.dense {{[^{]*}} :
  %4 = hc.dense %c, %x
  // CHECK: hc.dense {{[^{]*}} :
  %5 = hc.dense %d, %d
  // CHECK: hc.dense {{[^{]*}} :
  %6 = hc.dense %j, %j
  // CHECK: hc.mul {{[^{]*}} :
  %7 = hc.mul %c, %c
  hc.return %0
}
