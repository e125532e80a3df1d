// The reduced basis of a cell.
//
// With h = g - 1/2, each of the paper's 2^n weights is w = 1/2 + sum(+-a h),
// and its features are w and w (1 - w). Summing those over the signs, with any
// product of signs as a factor, leaves only
//
//   1,   h[i],   h[i] h[j] for i < j,   sum(a[i]^2 h[i]^2)
//
// so these 2 + n (n + 1) / 2 terms span the same functions.
#ifndef HC_PAIRNET_BASIS_H
#define HC_PAIRNET_BASIS_H

#include "lib/PairNet/Network.h"

namespace hc::pairnet {

/// The map from v to `scale * v + shift`.
struct Affine {
  double scale, shift;
};

class Basis {
public:
  /// A product of two entries of (1, h[0], h[1], ...).
  struct Product {
    int left, right;
  };

  /// Where `term` has an input's h as a factor, `rest` is the term without it.
  struct Factoring {
    int term, rest;
  };

  struct Layout {
    double gain;
    /// The weight of h^2 in the last term.
    double square;
    /// The cells from one interval to the next.
    int64_t stride;
    /// For each interval: h from the activation, and from h the value that h
    /// would have if the input were not split.
    std::vector<Affine> local, whole;
    std::vector<Factoring> factorings;
  };

  /// Keeps a reference to the design.
  explicit Basis(const Design &design);

  /// The products, and then the sum of squares.
  int terms() const { return static_cast<int>(products.size()) + 1; }
  int outputs() const { return static_cast<int>(design.targets.size()); }
  /// The terms and then the targets.
  int width() const { return terms() + outputs(); }

  int64_t findCell(const double *x) const;

  /// Writes `width()` values for a row and returns its cell. `factors` is room
  /// for one more value than there are inputs, and receives (1, h...).
  int64_t expand(const double *x, const double *y, double *factors,
                 double *values) const;

  /// Calls `visit(factoring, map)` for each step of rewriting a cell's terms as
  /// those of the unsplit network: term = scale * term + shift * rest. The sum
  /// of squares has no such form, and stays as it is.
  template <typename Visit> void forEachStep(int64_t cell, Visit visit) const {
    for (const Layout &layout : layouts) {
      if (layout.whole.size() == 1)
        continue;
      Affine map = layout.whole[cell / layout.stride % layout.whole.size()];
      for (Factoring factoring : layout.factorings)
        visit(factoring, map);
    }
  }

  const Design &design;
  std::vector<Product> products;
  std::vector<Layout> layouts;
  int64_t cells = 1;

private:
  void listProducts();

  std::vector<double> targetScales;
};

/// What `Basis::terms` would be.
int64_t countTerms(const Design &design);

} // namespace hc::pairnet

#endif
