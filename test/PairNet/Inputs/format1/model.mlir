hc.model @pairnet(%x: tensor<?x2xf64>) {
  // Each input is held to its training range, and then activated.
  %low = hc.param "low" {shape = [2], type = f64}
  %high = hc.param "high" {shape = [2], type = f64}
  %gain = hc.param "gain" {shape = [2], type = f64}
  %raised = hc.maximum %x, %low
  %held = hc.minimum %raised, %high
  %offset = hc.sub %held, %low
  %bend = hc.param "bend" {shape = [2], type = f64}
  %rise = hc.mul %offset, %gain
  %zero = hc.constant {value = 0.0, type = f64}
  %one = hc.constant {value = 1.0, type = f64}
  %straight = hc.compare %bend, %zero {predicate = eq}
  %ratio = hc.add %rise, %one
  %bent = hc.log %ratio
  %activated = hc.select %straight, %rise, %bent

  // The intervals give the cell, and h runs from -1/2 to 1/2 in each.
  %edges = hc.param "edges" {shape = [2, 5], type = f64}
  %scales = hc.param "scales" {shape = [1, 2, 6], type = f64}
  %shifts = hc.param "shifts" {shape = [1, 2, 6], type = f64}
  %strides = hc.param "strides" {shape = [2], type = i64}
  %interval = hc.bucketize %held, %edges {right = true}
  %steps = hc.mul %interval, %strides
  %cell = hc.sum %steps {axes = [1], keep = true}
  %index = hc.reshape %interval {shape = [-1, 2, 1]}
  %own_scale = hc.gather %scales, %index {axis = 2}
  %scale = hc.reshape %own_scale {shape = [-1, 2]}
  %own_shift = hc.gather %shifts, %index {axis = 2}
  %shift = hc.reshape %own_shift {shape = [-1, 2]}
  %scaled = hc.mul %activated, %scale
  %h = hc.add %scaled, %shift

  // Each term is a product of two of 1, the h and their sum of squares.
  %squares = hc.param "squares" {shape = [2], type = f64}
  %lefts = hc.param "lefts" {shape = [1, 5], type = i64}
  %rights = hc.param "rights" {shape = [1, 5], type = i64}
  %unit = hc.param "unit" {shape = [4], type = f64}
  %squared = hc.mul %h, %h
  %weighted = hc.mul %squared, %squares
  %bowl = hc.sum %weighted {axes = [1], keep = true}
  %joined = hc.concat %h, %bowl {axis = 1}
  %padded = hc.pad %joined {before = [0, 1], after = [0, 0]}
  %factors = hc.add %padded, %unit
  %left = hc.gather %factors, %lefts {axis = 1}
  %right = hc.gather %factors, %rights {axis = 1}
  %terms = hc.mul %left, %right

  // The cell's coefficients weigh the terms.
  %coefficients = hc.param "coefficients" {shape = [24, 1, 5], type = f64}
  %place = hc.reshape %cell {shape = [-1, 1, 1]}
  %own = hc.gather %coefficients, %place {axis = 0}
  %row = hc.reshape %terms {shape = [-1, 1, 5]}
  %parts = hc.mul %own, %row
  %y = hc.sum %parts {axes = [2]}
  hc.return %y
}
