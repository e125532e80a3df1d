// RUN: hc-translate %s --target=nvptx --batch=64 --emit=ptx | FileCheck %s
// CHECK: .target sm_80
// CHECK: .extern .shared .align 16 .b8 hc_shared[];
// CHECK-DAG: cp.async.ca.shared.global {{.*}}, 16;
// CHECK-DAG: ldmatrix.sync
// CHECK-DAG: mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32
// CHECK-DAG: st.global.v{{[24]}}

// The tensor cores of sm_86 are too slow for three products in place of one.
// RUN: hc-translate %s --target=nvptx --chip=sm_86 --explain | FileCheck %s --check-prefix=FMA
// RUN: sed "s/, tile = 2//" %s | hc-translate - --target=nvptx --strict --explain | FileCheck %s --check-prefix=FMA
// FMA: direct {{.*}} fma, blocks
// RUN: hc-translate %s --target=nvptx --chip=sm_86 --precision=tf32 --explain | FileCheck %s --check-prefix=TF32
// TF32: karatsuba, direct {{.*}} tf32, blocks

// One sample has too few tiles to fill a GPU, so the sum is split.
// RUN: hc-translate %s --target=nvptx --explain | FileCheck %s --check-prefix=SPLIT
// SPLIT: split {{[2-9]|[1-9][0-9]}}

// RUN: not hc-translate %s --target=nvptx --chip=sm_75 --explain 2>&1 | FileCheck %s --check-prefix=CHIP
// CHIP: cannot compile for the chip 'sm_75'; choose one of sm_80, sm_86, sm_89, sm_90
// RUN: not hc-translate %s --target=nvptx --gpu-tile=7x7 --explain 2>&1 | FileCheck %s --check-prefix=TILE
// TILE: cannot compile for the tile '7x7'
// RUN: not hc-translate %s --emit=ptx 2>&1 | FileCheck %s --check-prefix=TARGET
// TARGET: need --target=nvptx
// RUN: not hc-translate %s --target=nvptx --strict --precision=tf32 --explain 2>&1 | FileCheck %s --check-prefix=STRICT
// STRICT: rule out the tensor cores
// RUN: hc-opt %s --convert-hc-to-linalg | not hc-translate - --target=nvptx --explain 2>&1 \
// RUN:   | FileCheck %s --check-prefix=WINOGRAD
// WINOGRAD: this linalg has Winograd tiles, which only the CPU runs

hc.model @m(%u: tensor<?x64x8x8x!hc.number<complex, f32>>) {
  %w = hc.param "w" {shape = [64, ?, 3, 3]}
  %0 = hc.conv %u, %w {padding = 1, tile = 2}
  %1 = hc.tanh %0
  hc.return %1
}
