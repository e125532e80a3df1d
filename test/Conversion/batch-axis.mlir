// Whether a runner may cut any number of samples into batches, and if not, why.

// RUN: hc-opt %s --hc-specialize=batch=4 --convert-hc-to-linalg --split-input-file | FileCheck %s

// CHECK-LABEL: func.func @moved_and_back
// CHECK-SAME: unsplittable = ""
hc.model @moved_and_back(%u: tensor<?x4xf32>) {
  %0 = hc.transpose %u {axes = [1, 0]}
  %1 = hc.reshape %0 {shape = [2, 2, -1]}
  %v = hc.sum %1 {axes = [0, 1]}
  hc.return %v
}

// -----

// CHECK-LABEL: func.func @reduced
// CHECK-SAME: unsplittable = "hc.mean at line [[@LINE+2]] works across the batch"
hc.model @reduced(%u: tensor<?x4xf32>) {
  %v = hc.mean %u {axes = 0}
  hc.return %v
}

// -----

// CHECK-LABEL: func.func @as_weight
// CHECK-SAME: unsplittable = "hc.dense at line [[@LINE+2]] works across the batch"
hc.model @as_weight(%u: tensor<?x4xf32>) {
  %v = hc.dense %u, %u
  hc.return %v
}

// -----

// CHECK-LABEL: func.func @row_by_row
// CHECK-SAME: unsplittable = "hc.add at line [[@LINE+2]] treats the samples of a batch unequally"
hc.model @row_by_row(%u: tensor<?x4xf32>, %rows: tensor<4x1xf32>) {
  %v = hc.add %u, %rows
  hc.return %v
}

// -----

// CHECK-LABEL: func.func @moved
// CHECK-SAME: unsplittable = "the first axis of the output from hc.transpose at line [[@LINE+2]] is not the batch"
hc.model @moved(%u: tensor<?x4xf32>) {
  %v = hc.transpose %u {axes = [1, 0]}
  hc.return %v
}

// -----

// CHECK-LABEL: func.func @fixed
// CHECK-SAME: unsplittable = "no input has ? as its first size"
hc.model @fixed(%u: tensor<4x4xf32>) {
  %v = hc.relu %u
  hc.return %v
}
