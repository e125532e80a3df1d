// What the cost model prefers is left open: only the constraints on it are checked.

// RUN: split-file %s %t
// RUN: hc-opt %t/open.mlir --hc-choose-schemes="cpu=avx2 threads=2" | FileCheck %s --check-prefix=FILLED
// FILLED: hc.conv {{.*}}product = {{grouped|karatsuba}}, tile = [{{[0-9]+}}, {{[0-9]+}}]}
// FILLED: hc.dense {{.*}} {product = {{grouped|karatsuba}}}

// RUN: hc-opt %t/open.mlir --hc-choose-schemes=winograd=false | FileCheck %s --check-prefix=DIRECT
// DIRECT: hc.conv {{.*}} tile = [1, 1]}

// RUN: hc-opt %t/open.mlir --hc-choose-schemes=strict | FileCheck %s --check-prefix=STRICT
// STRICT: hc.conv {{.*}} {product = schoolbook, tile = [1, 1]}
// STRICT: hc.dense {{.*}} {product = schoolbook}

// The filter is 4.7 MB, and any Winograd transform adds at least a third.
// RUN: hc-opt %t/open.mlir --hc-choose-schemes=max-packed-mb=5.5 | FileCheck %s --check-prefix=DIRECT
// RUN: not hc-opt %t/open.mlir --hc-choose-schemes=max-packed-mb=4 2>&1 | FileCheck %s --check-prefix=SMALL
// SMALL: error: the packed weights need at least 5 MB, which is more than --max-packed-mb allows

// RUN: not hc-opt %t/open.mlir --hc-choose-schemes=cpu=z80 2>&1 | FileCheck %s --check-prefix=CPU
// CPU: error: cannot compile for the CPU 'z80'; choose host,

//--- open.mlir
hc.model @m(%u: tensor<8x256x18x18x!hc.number<complex, f32>>) {
  %filter = hc.param "filter" {shape = [256, ?, 3, 3]}
  %matrix = hc.param "matrix" {shape = [16, ?]}
  %0 = hc.conv %u, %filter
  %1 = hc.dense %0, %matrix
  hc.return %1
}

//--- chosen.mlir
// RUN: hc-opt %t/chosen.mlir --hc-choose-schemes | FileCheck %s --check-prefix=KEPT
hc.model @m(%u: tensor<1x2x16x!hc.number<complex, f32>>, %w: tensor<2x2x5x!hc.number<complex, f32>>) {
  // KEPT: hc.conv {{.*}} {piece = [2], product = schoolbook, tile = [3]}
  %0 = hc.conv %u, %w {product = schoolbook, tile = 3, piece = 2}
  // KEPT: hc.conv {{.*}}product = karatsuba, tile = [{{[0-9]+}}]}
  %1 = hc.conv %u, %w {product = karatsuba}
  // KEPT: hc.conv {{.*}}product = {{[a-z]+}}, tile = [4]}
  %2 = hc.conv %u, %w {tile = 4}
  hc.return %0, %1, %2
}
