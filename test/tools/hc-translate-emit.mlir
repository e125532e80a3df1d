// Text goes to standard output unless -o names a file.

// RUN: hc-translate %s --cpu=avx2 --emit=vector | FileCheck %s --check-prefix=VECTOR
// VECTOR: arith.mulf {{.*}} vector<8xf32>

// RUN: hc-translate %s --cpu=avx2 --emit=llvm -o %t.ll
// RUN: FileCheck %s --check-prefix=LLVM < %t.ll
// LLVM: target triple = "x86_64
// LLVM: fmul {{.*}}<8 x float>

// RUN: hc-translate %s --cpu=sse2 --emit=asm | FileCheck %s --check-prefix=SSE2 --implicit-check-not=ymm
// RUN: hc-translate %s --cpu=avx2 --emit=asm | FileCheck %s --check-prefix=AVX2 --implicit-check-not=zmm
// RUN: hc-translate %s --cpu=avx512 --emit=asm | FileCheck %s --check-prefix=AVX512
// RUN: hc-translate %s --cpu=neon --emit=asm | FileCheck %s --check-prefix=NEON
// SSE2: mulps {{.*}}xmm
// AVX2: vmulps {{.*}}ymm
// AVX512: vmulps {{.*}}zmm
// NEON: fmul v{{[0-9]+}}.4s

// RUN: hc-translate %s --emit=object -o %t.o
// RUN: llvm-readelf --file-header %t.o | FileCheck %s --check-prefix=ELF -DTYPE=REL
// RUN: hc-translate - -o %t.so < %s
// RUN: llvm-readelf --file-header %t.so | FileCheck %s --check-prefix=ELF -DTYPE=DYN
// ELF: Type: [[TYPE]]

hc.model @square(%u: tensor<?x64xf32>) {
  %v = hc.mul %u, %u
  hc.return %v
}
