hc.model @layers(%u: tensor<?x4x8x8x!hc.number<complex, f32>>) {
  %filter = hc.param "conv.weight" {shape = [8, ?, 3, 3]}
  %0 = hc.conv %u, %filter
  %scale = hc.param "norm.weight"
  %shift = hc.param "norm.bias"
  %mean = hc.param "norm.running_mean"
  %variance = hc.param "norm.running_var"
  %1 = hc.batch_norm %0, %scale, %shift, %mean, %variance
  %2 = hc.mean %1 {axes = [2, 3]}
  %matrix = hc.param "fc.weight" {shape = [3, ?]}
  %3 = hc.dense %2, %matrix
  hc.return %3
}
