// RUN: printf '\357\273\277' | /bin/cat - %s > %t.mlir
// RUN: hc-translate %t.mlir --emit=vector | FileCheck %s
// CHECK: func.func
hc.model @m(%u: tensor<2xf32>) {
  %v = hc.relu %u
  hc.return %v
}
