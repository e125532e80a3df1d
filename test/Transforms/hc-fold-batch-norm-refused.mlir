// The pass leaves each of these graphs as it is.

// RUN: hc-opt %s --hc-specialize --split-input-file -o %t
// RUN: hc-opt %s --hc-fold-batch-norm --split-input-file | diff %t -

hc.model @second_user(%u: tensor<?x3x8xf32>, %w: tensor<3x3x3xf32>, %p: tensor<3xf32>) {
  %0 = hc.conv %u, %w
  %1 = hc.batch_norm %0, %p, %p, %p, %p
  %2 = hc.add %0, %1
  hc.return %2
}

// -----

// The padding's zeros are not normalised.
hc.model @norm_first(%u: tensor<?x3x8xf32>, %w: tensor<3x3x3xf32>, %p: tensor<3xf32>) {
  %0 = hc.batch_norm %u, %p, %p, %p, %p
  %1 = hc.conv %0, %w {padding = 1}
  hc.return %1
}

// -----

// The layer's outputs are on axis 2, and the norm's channels on axis 1.
hc.model @other_axis(%u: tensor<?x3x3xf32>, %w: tensor<3x3xf32>, %p: tensor<3xf32>) {
  %0 = hc.dense %u, %w
  %1 = hc.batch_norm %0, %p, %p, %p, %p
  hc.return %1
}

// -----

// A complex weight would double the layer's multiplications.
hc.model @real_weight(%u: tensor<?x3x!hc.number<complex, f32>>, %w: tensor<3x3xf32>,
                      %scale: tensor<3x!hc.number<complex, f32>>, %p: tensor<3xf32>) {
  %0 = hc.dense %u, %w
  %1 = hc.batch_norm %0, %scale, %p, %p, %p
  hc.return %1
}
