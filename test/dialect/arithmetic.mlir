// RUN: hc-opt %s --hc-specialize -o %t
// RUN: FileCheck %s < %t

// The description and the graph both survive printing and parsing.
// RUN: hc-opt %s | hc-opt --hc-specialize | diff %t -
// RUN: hc-opt %t | diff %t -
// RUN: hc-opt %t --mlir-print-op-generic | hc-opt | diff %t -

hc.model @m(%c: tensor<2x1x!hc.number<complex, f32>>,
            %d: tensor<2x3x!hc.number<dual, f32>>,
            %j: tensor<3x!hc.number<double, f32>>,
            %r: tensor<3x!hc.number<real, f32>>,
            %x: tensor<3xf32>, %column: tensor<2x1xf32>, %n: tensor<3xi64>) {
  // Shapes broadcast, and a real operand joins the other's algebra.
  // CHECK: hc.add {{.*}} -> tensor<2x3x!hc.number<complex, f32>>
  %0 = hc.add %c, %x
  // CHECK: hc.sub {{.*}} -> tensor<2x3x!hc.number<dual, f32>>
  %1 = hc.sub %x, %d
  // CHECK: hc.mul {{.*}} -> tensor<3x!hc.number<double, f32>>
  %2 = hc.mul %r, %j
  // CHECK: hc.div {{.*}} -> tensor<2x1x!hc.number<complex, f32>>
  %3 = hc.div %c, %c
  // CHECK: hc.add {{.*}} -> tensor<3x!hc.number<real, f32>>
  %4 = hc.add %x, %r
  // CHECK: hc.mul {{.*}} -> tensor<3xi64>
  %5 = hc.mul %n, %n

  // CHECK: hc.conj {{.*}} -> tensor<2x3x!hc.number<dual, f32>>
  %6 = hc.conj %d
  // CHECK: hc.relu {{.*}} -> tensor<2x1x!hc.number<complex, f32>>
  %7 = hc.relu %c
  // CHECK: hc.sigmoid {{.*}} -> tensor<3x!hc.number<double, f32>>
  %8 = hc.sigmoid %j
  // CHECK: hc.split_sigmoid {{.*}} -> tensor<2x3x!hc.number<dual, f32>>
  %9 = hc.split_sigmoid %d
  // CHECK: hc.rsqrt {{.*}} -> tensor<3xf32>
  %10 = hc.rsqrt %x

  // CHECK: hc.norm {{.*}} -> tensor<2x3xf32>
  %11 = hc.norm %d
  // CHECK: hc.part {{.*}} -> tensor<2x1xf32>
  %12 = hc.part %c {index = 1}
  // CHECK: hc.make {{.*}} -> tensor<2x3x!hc.number<dual, f32>>
  %13 = hc.make %column, %x {algebra = dual}
  // CHECK: hc.make {{.*}} -> tensor<3x!hc.number<real, f32>>
  %14 = hc.make %x, %x {algebra = real}

  // CHECK: hc.cast {{.*}} -> tensor<2x1x!hc.number<complex, f64>>
  %15 = hc.cast %c {type = f64}
  // CHECK: hc.cast {{.*}} -> tensor<3xi32>
  %16 = hc.cast %r {type = i32}
  // CHECK: hc.cast {{.*}} -> tensor<3xf32>
  %17 = hc.cast %n {type = f32}
  // CHECK: hc.cast {{.*}} -> tensor<3xi1>
  %18 = hc.cast %x {type = i1}

  // CHECK: hc.change_basis {{.*}} -> tensor<3x!hc.number<double, f32, diagonal>>
  %19 = hc.change_basis %j
  // CHECK: hc.change_basis {{.*}} -> tensor<3x!hc.number<double, f32>>
  %20 = hc.change_basis %19
  // CHECK: hc.mul {{.*}} -> tensor<3x!hc.number<double, f32, diagonal>>
  %21 = hc.mul %19, %x

  // CHECK: hc.constant {{.*}} -> tensor<f32>
  %22 = hc.constant {value = 2}
  // CHECK: hc.constant {{.*}} -> tensor<f64>
  %23 = hc.constant {value = -0.5, type = f64}
  // CHECK: hc.constant {{.*}} -> tensor<i32>
  %24 = hc.constant {value = -2147483648, type = i32}
  // CHECK: hc.constant {{.*}} -> tensor<i1>
  %25 = hc.constant {value = true, type = i1}
  // CHECK: hc.constant {{.*}} -> tensor<1x2xi64>
  %26 = hc.constant {value = dense<[[1, 2]]> : tensor<1x2xi64>}
  hc.return %0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14,
            %15, %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26
}
