// Each scheme against the bilinear form that it stands for, written out from
// the definition.

#include "lib/Algebra/Winograd.h"

#include <gtest/gtest.h>

#include <string>

namespace hc {
namespace {

constexpr ProductKind kinds[] = {ProductKind::Schoolbook, ProductKind::Grouped,
                                 ProductKind::Karatsuba};
constexpr Algebra pairs[] = {Algebra::Complex, Algebra::Dual, Algebra::Double};

/// The columns are xa, xb, ya and yb, for (x + ty)(a + tb).
Matrix productForm(double sigma) { return {{1, 0, 0, sigma}, {0, 1, 1, 0}}; }

Scheme product(Algebra algebra, ProductKind kind) {
  return productScheme(algebra, algebra, false, kind);
}

/// Inputs outside [begin, end) are zeros, which the form leaves out.
Matrix correlationForm(int outputs, int taps, int stride, int begin = 0,
                       int end = 1000) {
  Matrix form(outputs, ((outputs - 1) * stride + taps) * taps);
  for (int o = 0; o < outputs; ++o)
    for (int j = 0; j < taps; ++j)
      if (int i = o * stride + j; i >= begin && i < end)
        form(o, i * taps + j) = 1;
  return form;
}

/// The form of a correlation of `taps` taps whose elements multiply by `inner`.
Matrix nestedForm(const Matrix &outer, int taps, const Matrix &inner) {
  Matrix form(2 * outer.rows(), 4 * outer.columns());
  for (int k = 0; k < form.rows(); ++k)
    for (int ij = 0; ij < form.columns(); ++ij) {
      int i = ij / (2 * taps), j = ij % (2 * taps);
      form(k, ij) =
          outer(k / 2, i / 2 * taps + j / 2) * inner(k % 2, i % 2 * 2 + j % 2);
    }
  return form;
}

/// Whether output 0 is computed from anything that holds component 1.
bool xReadsY(const Scheme &scheme) {
  return std::ranges::any_of(scheme.products, [&](Scheme::Product p) {
    return scheme.output(0, p.accumulator) != 0.0 &&
           (scheme.data(p.data, 1) != 0.0 || scheme.weight(p.weight, 1) != 0.0);
  });
}

TEST(Product, ComputesItsAlgebra) {
  for (ProductKind kind : kinds) {
    EXPECT_TRUE(product(Algebra::Real, kind).computes(Matrix::identity(1)));
    EXPECT_TRUE(product(Algebra::Complex, kind).computes(productForm(-1)));
  }
  for (ProductKind kind : {ProductKind::Schoolbook, ProductKind::Grouped}) {
    EXPECT_TRUE(product(Algebra::Dual, kind).computes(productForm(0)));
    EXPECT_TRUE(product(Algebra::Double, kind).computes(productForm(1)));
  }
}

TEST(Product, ScalesBothComponentsByARealOperand) {
  for (Algebra algebra : pairs)
    for (ProductKind kind : kinds)
      for (const Scheme &scheme :
           {productScheme(algebra, Algebra::Real, false, kind),
            productScheme(Algebra::Real, algebra, false, kind)}) {
        EXPECT_TRUE(scheme.computes(Matrix::identity(2)));
        EXPECT_EQ(scheme.products.size(), 2U);
      }
}

TEST(Product, IsTwoMultiplicationsInTheDiagonalBasis) {
  for (ProductKind kind : kinds) {
    Scheme scheme = productScheme(Algebra::Double, Algebra::Double, true, kind);
    EXPECT_TRUE(scheme.computes({{1, 0, 0, 0}, {0, 0, 0, 1}}));
    EXPECT_EQ(scheme.products.size(), 2U);
  }
}

TEST(Product, HasItsCountsOfMultiplicationsAndAccumulators) {
  auto counts = [](Algebra algebra, ProductKind kind) {
    Scheme scheme = product(algebra, kind);
    return std::pair(int(scheme.products.size()), scheme.accumulators());
  };
  EXPECT_EQ(counts(Algebra::Complex, ProductKind::Schoolbook), std::pair(4, 4));
  EXPECT_EQ(counts(Algebra::Complex, ProductKind::Grouped), std::pair(4, 2));
  EXPECT_EQ(counts(Algebra::Complex, ProductKind::Karatsuba), std::pair(3, 3));
  EXPECT_EQ(counts(Algebra::Dual, ProductKind::Schoolbook), std::pair(3, 3));
  EXPECT_EQ(counts(Algebra::Dual, ProductKind::Grouped), std::pair(3, 2));
  EXPECT_EQ(counts(Algebra::Double, ProductKind::Grouped), std::pair(4, 2));
}

TEST(Product, DualXNeverReadsY) {
  for (ProductKind kind : {ProductKind::Schoolbook, ProductKind::Grouped}) {
    EXPECT_FALSE(xReadsY(product(Algebra::Dual, kind)));
    EXPECT_TRUE(xReadsY(product(Algebra::Double, kind)));
  }
}

TEST(Scheme, RejectsAnotherForm) {
  Scheme karatsuba = product(Algebra::Complex, ProductKind::Karatsuba);
  EXPECT_FALSE(karatsuba.computes(productForm(0)));
  EXPECT_FALSE(karatsuba.computes(productForm(-1).top(1)));
  EXPECT_FALSE(karatsuba.computes(Matrix::identity(2)));
}

TEST(Scheme, RejectsAnyAlteredCoefficientOrSign) {
  const Scheme right = winograd(4, 3, 1, true);
  Matrix form = correlationForm(4, 3, 1);
  for (Matrix Scheme::*part : {&Scheme::data, &Scheme::weight, &Scheme::output})
    for (int i = 0; i < (right.*part).rows(); ++i)
      for (int j = 0; j < (right.*part).columns(); ++j) {
        Scheme wrong = right;
        (wrong.*part)(i, j) += Coefficient(0, 1e-6);
        EXPECT_FALSE(wrong.computes(form)) << i << ", " << j;
      }
  Scheme wrong = right;
  wrong.products.back().sign = -1;
  EXPECT_FALSE(wrong.computes(form));
}

TEST(Scheme, NestsAProductInAFilter) {
  Scheme filter = winograd(3, 2, 1, false);
  for (Algebra algebra : pairs)
    for (ProductKind kind : kinds) {
      if (kind == ProductKind::Karatsuba && algebra != Algebra::Complex)
        continue;
      Scheme inner = product(algebra, kind), nested = filter.nest(inner);
      EXPECT_TRUE(nested.computes(nestedForm(correlationForm(3, 2, 1), 2,
                                             productForm(sigmaOf(algebra)))));
      EXPECT_EQ(nested.products.size(), 4 * inner.products.size());
    }
}

TEST(Scheme, RotatesToTheTransposedProduct) {
  // The transpose of [[a, sigma b], [b, a]], on the columns xa, xb, ya and yb.
  for (Algebra algebra : pairs)
    EXPECT_TRUE(
        product(algebra, ProductKind::Grouped)
            .rotated()
            .computes({{1, 0, 0, 1}, {0, double(sigmaOf(algebra)), 1, 0}}));
  EXPECT_TRUE(product(Algebra::Complex, ProductKind::Karatsuba)
                  .rotated()
                  .computes({{1, 0, 0, 1}, {0, -1, 1, 0}}));
}

TEST(Scheme, RotatesACorrelationToAPolynomialProductAndBack) {
  Scheme rotated = winograd(2, 2, 1, false).rotated();
  EXPECT_TRUE(rotated.computes({{1, 0, 0, 0}, {0, 1, 1, 0}, {0, 0, 0, 1}}));
  EXPECT_TRUE(rotated.rotated().computes(correlationForm(2, 2, 1)));
}

void checkWinograd(int outputs, int taps, int stride, bool complexPoints) {
  SCOPED_TRACE("F(" + std::to_string(outputs) + "," + std::to_string(taps) +
               ") at stride " + std::to_string(stride));
  Scheme scheme = winograd(outputs, taps, stride, complexPoints);
  EXPECT_TRUE(scheme.computes(correlationForm(outputs, taps, stride)));
  EXPECT_EQ(int(scheme.products.size()),
            std::min(stride, taps) * (outputs - 1) + taps);
  EXPECT_TRUE(complexPoints ||
              (scheme.data.isReal() && scheme.weight.isReal() &&
               scheme.output.isReal()));
}

void checkEveryWinograd(bool complexPoints) {
  int most = maxPoints(complexPoints);
  for (int stride = 1; stride <= 4; ++stride)
    for (int outputs = 1; outputs <= most; ++outputs)
      for (int taps = 1; taps <= (most + 1 - outputs) * stride; ++taps)
        checkWinograd(outputs, taps, stride, complexPoints);
}

TEST(Winograd, CorrelatesAtRealPoints) { checkEveryWinograd(false); }
TEST(Winograd, CorrelatesAtComplexPoints) { checkEveryWinograd(true); }

TEST(Cyclic, CorrelatesAPaddedAxis) {
  for (int taps = 2; taps <= 7; ++taps)
    for (int size = 1; size <= 9; ++size)
      for (int before = 0; before < taps; ++before)
        for (int after = 0; after < taps; ++after) {
          int outputs = before + size + after - taps + 1;
          if (outputs < 1)
            continue;
          Scheme scheme = cyclic(outputs, taps, before, size);
          EXPECT_TRUE(scheme.computes(
              correlationForm(outputs, taps, 1, before, before + size)))
              << taps << " taps on " << before << "+" << size << "+" << after;
          EXPECT_EQ(int(scheme.products.size()),
                    size + std::max(before, after));
        }
}

TEST(ErrorGrowth, IsOneForAPlainSum) {
  Matrix identity = Matrix::identity(3);
  EXPECT_DOUBLE_EQ(
      errorGrowth(Scheme::pairwise(identity, identity, {{1, 1, 1}})), 1);
}

TEST(ErrorGrowth, RisesWithTheTileAtRealPoints) {
  double previous = 1;
  for (int outputs = 2; outputs <= 6; ++outputs) {
    double growth = errorGrowth(winograd(outputs, 3, 1, false));
    EXPECT_GT(growth, previous) << outputs;
    previous = growth;
  }
}

TEST(ErrorGrowth, IsLessAtComplexPoints) {
  for (int outputs = 3; outputs <= 6; ++outputs)
    EXPECT_LT(errorGrowth(winograd(outputs, 3, 1, true)),
              errorGrowth(winograd(outputs, 3, 1, false)))
        << outputs;
  EXPECT_LT(errorGrowth(cyclic(4, 3, 1, 4)),
            errorGrowth(winograd(4, 3, 1, true)));
}

} // namespace
} // namespace hc
