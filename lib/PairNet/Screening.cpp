#include "lib/PairNet/Screening.h"

#include "lib/PairNet/Solve.h"

#include <Eigen/Core>
#include <algorithm>

namespace hc::pairnet {

using Eigen::MatrixXd;
using Eigen::VectorXd;

static std::vector<int> rank(const Design &design, const VectorXd &scores) {
  std::vector<int> order;
  for (int i = 0; i < scores.size(); ++i)
    if (design.inputs[i].role != Role::Unused)
      order.push_back(i);
  std::ranges::stable_sort(order, std::greater(),
                           [&](int i) { return scores[i]; });
  return order;
}

/// A cell curves the same way along all inputs, so those that curve against
/// the strongest one get a small alpha.
static std::vector<double> guessAlphas(MatrixXd squares, const MatrixXd &left) {
  squares.colwise() -= VectorXd(squares.rowwise().mean());
  // The addend quiets inputs with two values, whose squares hardly vary.
  VectorXd spreads =
      squares.rowwise().squaredNorm().array() + 1e-6 * squares.cols();
  MatrixXd curvatures =
      spreads.cwiseInverse().asDiagonal() * (squares * left.transpose());
  Eigen::Index strongest = 0;
  curvatures.rowwise().squaredNorm().cwiseProduct(spreads).maxCoeff(&strongest);
  VectorXd shares = curvatures * curvatures.row(strongest).transpose();
  shares /= shares[strongest] + 1e-300;
  shares = shares.cwiseMax(1.0 / 256).cwiseSqrt();
  return {shares.begin(), shares.end()};
}

Screening screenInputs(const Sums &sums, const Rows &rows) {
  const Basis &basis = sums.basis;
  MatrixXd h(rows.inputs, rows.count), left(rows.outputs, rows.count);
  forEachHeldOut(sums, rows,
                 [&](int64_t row, const double *factors, const double *rest) {
                   std::copy_n(factors + 1, rows.inputs, h.col(row).data());
                   std::copy_n(rest, rows.outputs, left.col(row).data());
                 });
  h.colwise() -= VectorXd(h.rowwise().mean());
  MatrixXd squares = h.cwiseAbs2();

  MatrixXd explained = MatrixXd::Zero(rows.inputs, rows.inputs);
  for (int k = 0; k < rows.outputs; ++k) {
    MatrixXd weighted = h * left.row(k).normalized().asDiagonal();
    explained += (weighted * h.transpose()).cwiseAbs2();
  }
  explained.array() /= (squares * squares.transpose()).array() + 1e-300;

  std::vector<double> coefficients = solve(sums);
  VectorXd linear = VectorXd::Zero(rows.inputs);
  for (size_t i = 0; i < coefficients.size(); ++i) {
    size_t term = i % basis.terms();
    if (term == 0 || term == basis.products.size())
      continue;
    int input = basis.products[term].right - 1;
    linear[input] +=
        coefficients[i] * coefficients[i] * squares.row(input).sum();
  }
  return {rank(basis.design, linear),
          rank(basis.design, explained.rowwise().maxCoeff()),
          guessAlphas(squares, left)};
}

} // namespace hc::pairnet
