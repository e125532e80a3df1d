// Each layer's result is one that the backward entry needs saved.
hc.model @cube(%x: tensor<2x5xf32>) {
  %w = hc.param "w" {shape = [5, 5], type = f32}
  %once = hc.dense %x, %w
  %twice = hc.dense %once, %w
  %square = hc.mul %once, %once
  %y = hc.mul %square, %twice
  hc.return %y
}
