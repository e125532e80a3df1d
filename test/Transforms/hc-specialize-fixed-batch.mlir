// A model with no ? is a batch of one, or of its first size.

// RUN: hc-opt %s --hc-specialize=batch=1 | FileCheck %s
// RUN: hc-opt %s --hc-specialize=batch=4 | FileCheck %s
// CHECK: tensor<4x3xf32> {hc.name = "u"}

// RUN: not hc-opt %s --hc-specialize=batch=8 2>&1 | FileCheck %s --check-prefix=OTHER
// OTHER: :[[@LINE+1]]:1: error: cannot make the batch 8: no input has ? as its first size
hc.model @m(%u: tensor<4x3xf32>) {
  hc.return %u
}
