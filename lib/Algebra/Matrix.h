// The small dense matrices of which schemes are made.

#ifndef HC_ALGEBRA_MATRIX_H
#define HC_ALGEBRA_MATRIX_H

#include <algorithm>
#include <complex>
#include <initializer_list>
#include <vector>

namespace hc {

using Coefficient = std::complex<double>;

class Matrix {
public:
  Matrix() = default;
  Matrix(int rows, int columns)
      : height(rows), width(columns), entries(size_t(rows) * columns) {}
  Matrix(std::initializer_list<std::initializer_list<double>> rows)
      : height(int(rows.size())), width(int(rows.begin()->size())) {
    for (auto row : rows)
      entries.insert(entries.end(), row.begin(), row.end());
  }

  static Matrix identity(int size) {
    Matrix result(size, size);
    for (int i = 0; i < size; ++i)
      result(i, i) = 1;
    return result;
  }

  int rows() const { return height; }
  int columns() const { return width; }
  Coefficient &operator()(int i, int j) { return entries[i * width + j]; }
  Coefficient operator()(int i, int j) const { return entries[i * width + j]; }
  bool operator==(const Matrix &) const = default;

  bool isReal() const {
    return std::ranges::all_of(entries,
                               [](Coefficient c) { return c.imag() == 0; });
  }

  /// The first `count` rows.
  Matrix top(int count) const {
    Matrix result(count, width);
    std::copy_n(entries.begin(), result.entries.size(), result.entries.begin());
    return result;
  }

  Matrix transposed() const {
    Matrix result(width, height);
    for (int i = 0; i < height; ++i)
      for (int j = 0; j < width; ++j)
        result(j, i) = (*this)(i, j);
    return result;
  }

  Matrix kronecker(const Matrix &inner) const {
    Matrix result(height * inner.height, width * inner.width);
    for (int i = 0; i < result.height; ++i)
      for (int j = 0; j < result.width; ++j)
        result(i, j) = (*this)(i / inner.height, j / inner.width) *
                       inner(i % inner.height, j % inner.width);
    return result;
  }

private:
  int height = 0, width = 0;
  std::vector<Coefficient> entries;
};

} // namespace hc

#endif
