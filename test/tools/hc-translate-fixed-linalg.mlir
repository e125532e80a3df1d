// RUN: hc-opt %s --convert-hc-to-linalg -o %t

// The algebra is found in a parameter too.
// RUN: not hc-translate %t --algebra=real --explain 2>&1 | FileCheck %s
// RUN: not hc-translate %t --no-winograd --explain 2>&1 | FileCheck %s
// RUN: not hc-translate %t --max-packed-mb=0 --explain 2>&1 | FileCheck %s
// CHECK: error: linalg has its algebra, batch and schemes fixed

// RUN: not hc-opt %t --hc-set-algebra=real 2>&1 | FileCheck %s --check-prefix=PASS
// RUN: not hc-opt %t --hc-specialize=batch=4 2>&1 | FileCheck %s --check-prefix=PASS
// PASS: error: linalg has its algebra and batch fixed; set them before --convert-hc-to-linalg

// RUN: sed 's/algebra = "complex", //' %t | not hc-translate - --explain 2>&1 \
// RUN:   | FileCheck %s --check-prefix=SIGNATURE
// RUN: sed 's/signature = .*}} {/signature = 1} {/' %t | not hc-translate - --explain 2>&1 \
// RUN:   | FileCheck %s --check-prefix=SIGNATURE
// SIGNATURE: error: the signature is not as --convert-hc-to-linalg leaves it

// RUN: sed 's/constant 0.000000e+00/constant 1.0/' %t | not hc-translate - --explain 2>&1 \
// RUN:   | FileCheck %s --check-prefix=EDITED
// EDITED: error: {{.*}} is not as --convert-hc-to-linalg leaves it

hc.model @m(%x: tensor<?x2x5xf32>) {
  %w = hc.param "w" {shape = [2, ?, 3], type = !hc.number<complex, f32>}
  %v = hc.conv %x, %w {tile = 2}
  hc.return %v
}
