// A scheme computes a bilinear map as
//
//   out = output * ((data * u) . (weight * w))
//
// Karatsuba's product of u = x + iy and w = a + ib, for example, has
//
//   data = weight = | 1 0 |    output = |  1 -1 0 |
//                   | 0 1 |             | -1 -1 1 |
//                   | 1 1 |
//
// so that it multiplies xa, yb and (x + y)(a + b). The other products of the
// algebras and Winograd's filters are further values of the same type.

#ifndef HC_ALGEBRA_SCHEME_H
#define HC_ALGEBRA_SCHEME_H

#include "lib/Algebra/Algebra.h"
#include "lib/Algebra/Matrix.h"

namespace hc {

struct Scheme {
  /// accumulator += sign * (a row of `data`) * (a row of `weight`). Products
  /// that share an accumulator run as one reduction.
  struct Product {
    int data, weight, accumulator, sign = 1;
  };

  Matrix data, weight;
  std::vector<Product> products;
  Matrix output;

  /// One product for each row of `data` and `weight`.
  static Scheme pairwise(Matrix data, Matrix weight, Matrix output);

  int accumulators() const { return output.columns(); }

  /// Applies `inner` to the elements of this scheme's operands.
  Scheme nest(const Scheme &inner) const;

  /// The same trilinear form with the data slot open instead of the output.
  Scheme rotated() const;
  /// The same, with the weight slot open. The output takes the weight's place.
  Scheme weightOpen() const;

  /// Whether output k has `form(k, i * weight.columns() + j)` times u[i] w[j].
  bool computes(const Matrix &form) const;
};

enum class ProductKind { Schoolbook, Grouped, Karatsuba };

inline constexpr std::array<std::string_view, 3> productNames = {
    "schoolbook", "grouped", "karatsuba"};

/// Multiplies `data` by `weight`, of which either may be real. In the diagonal
/// basis every kind of product is the same two multiplications.
Scheme productScheme(Algebra data, Algebra weight, bool diagonal,
                     ProductKind kind);

} // namespace hc

#endif
