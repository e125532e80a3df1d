// RUN: hc-opt %s --hc-specialize -o %t
// RUN: FileCheck %s < %t

// The description and the graph both survive printing and parsing.
// RUN: hc-opt %s | hc-opt --hc-specialize | diff %t -
// RUN: hc-opt %t | diff %t -
// RUN: hc-opt %t --mlir-print-op-generic | hc-opt | diff %t -

hc.model @m(%u: tensor<2x3x10x!hc.number<dual, f32>>,
            %x: tensor<2x1x10xf32>, %n: tensor<4x5xi32>) {
  // CHECK: hc.reshape {{.*}} -> tensor<5x6x2x!hc.number<dual, f32>>
  %0 = hc.reshape %u {shape = [5, -1, 2]}
  // CHECK: hc.reshape {{.*}} -> tensor<20xi32>
  %1 = hc.reshape %n {shape = -1}
  // CHECK: hc.transpose {{.*}} -> tensor<10x2x3x!hc.number<dual, f32>>
  %2 = hc.transpose %u {axes = [-1, 0, 1]}

  // CHECK: hc.slice {{.*}} -> tensor<2x2x10x!hc.number<dual, f32>>
  %3 = hc.slice %u {axis = 1, start = 1}
  // CHECK: hc.slice {{.*}} -> tensor<2x3x3x!hc.number<dual, f32>>
  %4 = hc.slice %u {axis = -1, start = 1, stop = -2, step = 3}

  // CHECK: hc.concat {{.*}} -> tensor<2x5x10x!hc.number<dual, f32>>
  %5 = hc.concat %x, %u, %x {axis = 1}
  // CHECK: hc.concat {{.*}} -> tensor<4x5xi32>
  %6 = hc.concat %n {axis = -1}
  // CHECK: hc.concat_parts {{.*}} -> tensor<2x6x10xf32>
  %7 = hc.concat_parts %u {axis = 1}
  // CHECK: hc.concat_parts {{.*}} -> tensor<2x1x10xf32>
  %8 = hc.concat_parts %x {axis = 1}

  // CHECK: hc.pad {{.*}} -> tensor<2x4x15x!hc.number<dual, f32>>
  %9 = hc.pad %u {before = [0, 1, 2], after = [0, 0, 3]}
  // CHECK: hc.pad {{.*}} -> tensor<5x6xi32>
  %10 = hc.pad %n {after = 1}

  // CHECK: hc.sum {{.*}} -> tensor<i32>
  %11 = hc.sum %n
  // CHECK: hc.sum {{.*}} -> tensor<3x!hc.number<dual, f32>>
  %12 = hc.sum %u {axes = [0, -1]}
  // CHECK: hc.mean {{.*}} -> tensor<2x1x10x!hc.number<dual, f32>>
  %13 = hc.mean %u {axes = 1, keep = true}
  hc.return %0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13
}
