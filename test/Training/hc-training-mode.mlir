// RUN: hc-opt %s --hc-training-mode | FileCheck %s --implicit-check-not=hc.dropout

// CHECK: func.func @m({{.*}} {hc.name = "rows"}, %[[KEY:.*]]: tensor<i64> {hc.name = "key"})
// CHECK-SAME: {hc.name = "output"}, {{.*}} {hc.name = "mean", hc.update = 1 : i64}, {{.*}} {hc.name = "variance", hc.update = 2 : i64})
// CHECK: hc.squared_norm
// CHECK: hc.batch_norm
// CHECK: hc.uniform %[[KEY]] {shape = [1, 3, 5], stream = 0
// CHECK: hc.uniform %[[KEY]] {shape = [1, 3, 5], stream = 1

hc.model @m(%u: tensor<?x3x5x!hc.number<dual, f32>>) {
  %scale = hc.param "scale"
  %shift = hc.param "shift"
  %mean = hc.param "mean"
  %variance = hc.param "variance"
  %0 = hc.batch_norm %u, %scale, %shift, %mean, %variance
  %1 = hc.dropout %0 {rate = 0.5}
  %2 = hc.dropout %0 {rate = 0.5}
  %3 = hc.add %1, %2
  hc.return %3
}
