hc.model @scale(%x: tensor<?x5xf32>) {
  %gain = hc.param "gain" {shape = [5], type = f32}
  %y = hc.mul %x, %gain
  hc.return %y
}
