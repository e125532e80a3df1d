#include "lib/PairNet/Sums.h"

#include <Eigen/Core>
#include <algorithm>
#include <array>

namespace hc::pairnet {
namespace {

/// Up to this width, adding row by row beats sorting rows for a matrix product.
constexpr int maxNarrow = 20;
constexpr int64_t blockRows = 64;

/// Adds to the lower triangle. A fixed width lets the loops unroll.
template <int width>
void addOuterProduct(const double *__restrict row, double *__restrict sums) {
#pragma GCC unroll 20
  for (int j = 0; j < width; ++j)
#pragma GCC unroll 20
    for (int i = j; i < width; ++i)
      sums[j * width + i] += row[i] * row[j];
}

template <int... widths>
constexpr auto listAdders(std::integer_sequence<int, widths...>) {
  return std::array{&addOuterProduct<widths>...};
}

/// Each part has sums of its own, so it needs enough rows to pay for them.
int64_t countParts(int64_t rows, int64_t groups, int64_t area) {
  int64_t byWork = rows * (area + 200) / (1 << 22),
          byRows = rows / (8 * groups);
  int64_t byMemory = (1 << 24) / (groups * area);
  return std::max<int64_t>(
      1, std::min<int64_t>({byWork, byRows, byMemory, rows / 1024, 64}));
}

} // namespace

double Sums::countValues(const Design &design) {
  double width = countTerms(design) + design.targets.size();
  return design.countCells() * width * width;
}

Sums::Sums(const Basis &basis, const Rows &rows, int folds,
           rt::ThreadPool *pool)
    : basis(basis), folds(folds), area(basis.width() * basis.width()) {
  int width = basis.width();
  int64_t groups = basis.cells * folds;
  int64_t count = pool ? countParts(rows.count, groups, area) : 1;
  std::vector<std::vector<double>> parts(count);
  parallelFor(pool, count, [&](int64_t part) {
    parts[part].resize(groups * area);
    (this->*(width <= maxNarrow ? &Sums::addNarrow : &Sums::addWide))(
        rows, rows.count * part / count, rows.count * (part + 1) / count,
        parts[part].data());
  });
  values = std::move(parts.front());
  for (int64_t part = 1; part < count; ++part)
    std::ranges::transform(values, parts[part], values.begin(), std::plus());
  for (int64_t group = 0; group < groups; ++group) {
    Eigen::Map<Eigen::MatrixXd> gram(&values[group * area], width, width);
    gram.triangularView<Eigen::StrictlyUpper>() = gram.transpose();
  }
}

void Sums::addNarrow(const Rows &rows, int64_t first, int64_t last,
                     double *sums) const {
  auto add = listAdders(
      std::make_integer_sequence<int, maxNarrow + 1>())[basis.width()];
  std::vector<double> factors(rows.inputs + 1);
  // Expanding a block first lets the latencies of its rows overlap.
  std::array<std::array<double, maxNarrow>, blockRows> block;
  std::array<int64_t, blockRows> cells;
  for (int64_t start = first; start < last; start += blockRows) {
    int64_t count = std::min(blockRows, last - start);
    for (int64_t i = 0; i < count; ++i)
      cells[i] = basis.expand(rows.input(start + i), rows.target(start + i),
                              factors.data(), block[i].data());
    for (int64_t i = 0; i < count; ++i)
      add(block[i].data(),
          sums + (cells[i] * folds + (start + i) % folds) * area);
  }
}

void Sums::addWide(const Rows &rows, int64_t first, int64_t last,
                   double *sums) const {
  std::vector<std::vector<int64_t>> groups(basis.cells * folds);
  for (int64_t row = first; row < last; ++row)
    groups[basis.findCell(rows.input(row)) * folds + row % folds].push_back(
        row);

  int width = basis.width();
  std::vector<double> factors(rows.inputs + 1);
  Eigen::MatrixXd block(width, blockRows);
  for (const std::vector<int64_t> &members : groups) {
    Eigen::Map<Eigen::MatrixXd> gram(sums, width, width);
    sums += area;
    for (int64_t start = 0; start < std::ssize(members); start += blockRows) {
      int64_t count = std::min(blockRows, std::ssize(members) - start);
      for (int64_t i = 0; i < count; ++i) {
        int64_t row = members[start + i];
        basis.expand(rows.input(row), rows.target(row), factors.data(),
                     block.col(i).data());
      }
      gram.selfadjointView<Eigen::Lower>().rankUpdate(block.leftCols(count));
    }
  }
}

} // namespace hc::pairnet
