#include "lib/Algebra/Scheme.h"

namespace hc {

Scheme Scheme::pairwise(Matrix data, Matrix weight, Matrix output) {
  Scheme scheme{std::move(data), std::move(weight), {}, std::move(output)};
  for (int i = 0; i < scheme.data.rows(); ++i)
    scheme.products.push_back({i, i, i});
  return scheme;
}

Scheme Scheme::nest(const Scheme &inner) const {
  Scheme result{data.kronecker(inner.data),
                weight.kronecker(inner.weight),
                {},
                output.kronecker(inner.output)};
  for (Product p : products)
    for (Product q : inner.products)
      result.products.push_back(
          {p.data * inner.data.rows() + q.data,
           p.weight * inner.weight.rows() + q.weight,
           p.accumulator * inner.accumulators() + q.accumulator,
           p.sign * q.sign});
  return result;
}

Scheme Scheme::rotated() const {
  Scheme result{output.transposed(), weight, products, data.transposed()};
  for (Product &product : result.products)
    std::swap(product.data, product.accumulator);
  return result;
}

Scheme Scheme::weightOpen() const {
  Scheme result{data, output.transposed(), products, weight.transposed()};
  for (Product &product : result.products)
    std::swap(product.weight, product.accumulator);
  return result;
}

bool Scheme::computes(const Matrix &form) const {
  if (form.rows() != output.rows() ||
      form.columns() != data.columns() * weight.columns())
    return false;
  for (int k = 0; k < form.rows(); ++k)
    for (int ij = 0; ij < form.columns(); ++ij) {
      Coefficient sum = 0;
      for (Product p : products)
        sum += double(p.sign) * output(k, p.accumulator) *
               data(p.data, ij / weight.columns()) *
               weight(p.weight, ij % weight.columns());
      if (std::abs(sum - form(k, ij)) > 1e-12)
        return false;
    }
  return true;
}

Scheme productScheme(Algebra data, Algebra weight, bool diagonal,
                     ProductKind kind) {
  int dataParts = partsOf(data), weightParts = partsOf(weight);
  int parts = std::max(dataParts, weightParts);
  Scheme scheme{Matrix::identity(dataParts),
                Matrix::identity(weightParts),
                {},
                Matrix::identity(parts)};
  if (diagonal || dataParts == 1 || weightParts == 1) {
    for (int i = 0; i < parts; ++i)
      scheme.products.push_back({i % dataParts, i % weightParts, i});
    return scheme;
  }
  if (kind == ProductKind::Karatsuba) {
    Matrix planes{{1, 0}, {0, 1}, {1, 1}};
    return Scheme::pairwise(planes, planes, {{1, -1, 0}, {-1, -1, 1}});
  }

  // A dual product leaves out yb instead of multiplying it by zero, so that a
  // huge or NaN y cannot reach x.
  scheme.products = {{0, 0, 0}, {0, 1, 1}, {1, 0, 1}};
  if (int sigma = sigmaOf(data))
    scheme.products.push_back({1, 1, 0, sigma});
  if (kind == ProductKind::Grouped)
    return scheme;

  scheme.output = Matrix(2, int(scheme.products.size()));
  for (int i = 0; Scheme::Product &product : scheme.products) {
    scheme.output(product.accumulator, i) = product.sign;
    product = {product.data, product.weight, i++};
  }
  return scheme;
}

} // namespace hc
