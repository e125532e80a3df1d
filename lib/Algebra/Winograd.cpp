#include "lib/Algebra/Winograd.h"

#include <numbers>

namespace hc {
namespace {

using Polynomial = std::vector<Coefficient>;

/// Removes the rounding error from values that should be 0 or +-1, since those
/// cost no multiplication.
Coefficient tidy(Coefficient c) {
  auto snap = [](double x) {
    return std::abs(x - std::round(x)) < 1e-13 ? std::round(x) + 0.0 : x;
  };
  return {snap(c.real()), snap(c.imag())};
}

Coefficient rootOfUnity(int power, int order) {
  return tidy(std::polar(1.0, 2 * std::numbers::pi * (power % order) / order));
}

/// The finite ones of `count` points. The last point is infinity.
std::vector<Coefficient> choosePoints(int count, bool complexPoints) {
  if (complexPoints && count > 4) {
    std::vector<Coefficient> points = {0};
    for (int i = 0; i < count - 2; ++i)
      points.push_back(rootOfUnity(i, count - 2));
    return points;
  }
  // Pairs of opposite points share half their additions. Among such sets of
  // sixteenths, these have the least errorGrowth.
  static const std::vector<Coefficient> realPoints[] = {
      {},
      {0},
      {1, -1},
      {0, 1, -1},
      {0.375, -0.375, 1.25, -1.25},
      {0, 0.625, -0.625, 1.5625, -1.5625},
      {0.3125, -0.3125, 0.875, -0.875, 1.75, -1.75},
      {0, 1, -1, 0.5, -0.5, 2, -2}};
  return realPoints[count - 1];
}

/// Evaluates a polynomial with `terms` terms at each point and at infinity.
Matrix evaluation(const std::vector<Coefficient> &points, int terms) {
  int finite = int(points.size());
  Matrix result(finite + 1, terms);
  for (int p = 0; p < finite; ++p)
    for (int j = 0; j < terms; ++j)
      result(p, j) = j ? tidy(result(p, j - 1) * points[p]) : 1;
  result(finite, terms - 1) = 1;
  return result;
}

/// Toom and Cook's product of two polynomials. Lagrange's denominators go into
/// the weight transform, which runs once.
Scheme polynomialProduct(int dataTerms, int weightTerms, bool complexPoints) {
  int count = dataTerms + weightTerms - 1;
  std::vector<Coefficient> points = choosePoints(count, complexPoints);
  Matrix weight = evaluation(points, weightTerms), output(count, count);
  for (int p = 0; p < count; ++p) {
    Polynomial numerator(count);
    numerator[0] = 1;
    Coefficient denominator = 1;
    for (int q = 0; q < count - 1; ++q) {
      if (q == p)
        continue;
      for (int j = count - 1; j >= 0; --j)
        numerator[j] = (j ? numerator[j - 1] : 0) - points[q] * numerator[j];
      if (p < count - 1)
        denominator *= points[p] - points[q];
    }
    for (int j = 0; j < count; ++j)
      output(j, p) = tidy(numerator[j]);
    for (int j = 0; j < weightTerms; ++j)
      weight(p, j) = tidy(weight(p, j) / denominator);
  }
  return Scheme::pairwise(evaluation(points, dataTerms), weight, output);
}

} // namespace

Scheme winograd(int outputs, int taps, int stride, bool complexPoints) {
  int phases = std::min(stride, taps);
  int count = phases * (outputs - 1) + taps;
  Matrix data(count, (outputs - 1) * stride + taps), weight(count, taps),
      output(outputs, count);
  for (int phase = 0, p = 0; phase < phases; ++phase) {
    int phaseTaps = (taps - phase + stride - 1) / stride;
    // Correlation is the product of polynomials with one factor left open.
    Scheme part =
        phaseTaps > 1
            ? polynomialProduct(outputs, phaseTaps, complexPoints).rotated()
            : Scheme{
                  Matrix::identity(outputs), {}, {}, Matrix::identity(outputs)};
    for (int q = 0; q < part.data.rows(); ++q, ++p) {
      for (int i = 0; i < part.data.columns(); ++i)
        data(p, i * stride + phase) = part.data(q, i);
      for (int j = 0; j < phaseTaps; ++j)
        weight(p, j * stride + phase) = phaseTaps > 1 ? part.weight(q, j) : 1;
      for (int o = 0; o < outputs; ++o)
        output(o, p) = part.output(o, q);
    }
  }
  return Scheme::pairwise(data, weight, output);
}

Scheme cyclic(int outputs, int taps, int before, int size) {
  int span = outputs + taps - 1;
  int length = std::max(before + size, span - before);
  Matrix data(length, span), weight(length, taps), output(outputs, length);
  for (int p = 0; p < length; ++p) {
    for (int i = before; i < std::min(before + size, span); ++i)
      data(p, i) = rootOfUnity(p * (i - before), length);
    for (int j = 0; j < taps; ++j)
      weight(p, j) = std::conj(rootOfUnity(p * j, length)) *
                     rootOfUnity(p * before, length) / double(length);
    for (int o = 0; o < outputs; ++o)
      output(o, p) = std::conj(rootOfUnity(p * o, length));
  }
  return Scheme::pairwise(data, weight, output);
}

double errorGrowth(const Scheme &scheme) {
  auto energy = [](const Matrix &matrix, int row) {
    double sum = 0;
    for (int j = 0; j < matrix.columns(); ++j)
      sum += std::norm(matrix(row, j));
    return sum;
  };
  Matrix output = scheme.output.transposed();
  double variance = 0;
  for (Scheme::Product p : scheme.products)
    variance += energy(scheme.data, p.data) * energy(scheme.weight, p.weight) *
                energy(output, p.accumulator);
  return std::sqrt(variance / scheme.output.rows() / scheme.weight.columns());
}

} // namespace hc
