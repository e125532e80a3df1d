// An error in a cell names the op's line, and then each call that led there.

// RUN: not hc-translate %s -o %t.so 2>&1 | FileCheck %s

hc.cell @pool(%u) {
  // CHECK: call-sites.mlir:[[@LINE+1]]:8: error: 'hc.max_pool' op has a window of 2 on axis 2, but 'tensor<1x1x1xf32>' has only 1
  %v = hc.max_pool %u {size = 2}
  hc.return %v
}

hc.cell @twice(%u) {
  %0 = hc.call @pool (%u)
  // CHECK: call-sites.mlir:[[@LINE+1]]:8: note: called from
  %1 = hc.call @pool (%0)
  hc.return %1
}

hc.model @m(%u: tensor<?x1x3xf32>) {
  // CHECK: call-sites.mlir:[[@LINE+1]]:8: note: called from
  %v = hc.call @twice (%u)
  hc.return %v
}
