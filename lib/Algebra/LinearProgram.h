// Multiplication by a constant matrix, as a short list of multiply-adds.
//
// The rows (1 1 1) and (1 1 -1), for example, become
//
//   v3 = v0 + v1;  v4 = v3 + v2;  v5 = v3 - v2
//
// A zero coefficient is never multiplied, so its input cannot spread a NaN.

#ifndef HC_ALGEBRA_LINEARPROGRAM_H
#define HC_ALGEBRA_LINEARPROGRAM_H

#include "lib/Algebra/Matrix.h"

#include <map>

namespace hc {

/// The non-zero coefficients of one row, by input.
using LinearForm = std::map<int, double>;

struct LinearProgram {
  static constexpr int zero = -1;

  /// value[base] + factor * value[scaled]. The base may be `zero`.
  struct Step {
    int base;
    double factor;
    int scaled;
  };

  /// Values are numbered with the inputs first and then the steps.
  int inputs = 0;
  std::vector<Step> steps;
  /// The value of each row, or `zero`.
  std::vector<int> outputs;

  static LinearProgram of(std::vector<LinearForm> rows, int inputs);
};

/// The rows of `matrix` as it acts on numbers of `parts` real parts, with all x
/// before all y. Imaginary coefficients need complex numbers.
std::vector<LinearForm> realRows(const Matrix &matrix, int parts);

} // namespace hc

#endif
