#include "lib/PairNet/Solve.h"

#include <Eigen/Cholesky>
#include <numeric>

namespace hc::pairnet {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

/// The least penalty for each row. It settles what the rows leave open, as with
/// duplicate columns, and is far above the rounding errors of the sums.
constexpr double leastPenalty = 1e-10;

/// The least penalty on a cell with too few rows.
constexpr double thinPenalty = 1;

class Solver {
public:
  explicit Solver(const Sums &sums);

  /// Fits the coarse level to all rows but a fold's.
  void fitCoarse(std::optional<int> heldOut);
  /// The terms by the outputs. Valid until the next call.
  const MatrixXd &fitCell(int64_t cell);
  /// Adds the held-out fold's squared errors under the last cell's fit.
  void addErrors(int64_t cell, VectorXd &errors);
  /// Each target's sum of squares about its mean.
  VectorXd measureSpreads() const;

private:
  Eigen::Map<const MatrixXd> gramOf(int64_t cell, int fold) const {
    return {sums.get(cell, fold), width, width};
  }
  void improve(MatrixXd &fit, int rounds);

  const Sums &sums;
  const Basis &basis;
  const Penalties &penalties;
  int terms, outputs, width;
  double thinRows;
  /// Each term's variance over a cell that is evenly filled, or 1 for the
  /// constant. `unpaired` has only those of unpaired inputs.
  VectorXd even, unpaired;
  /// Each fold's sums over all cells, in the unsplit network's terms.
  std::vector<MatrixXd> wholes;

  std::optional<int> heldOut;
  MatrixXd coarse, fine, gram, factor;
  VectorXd ridge, step;
};

Solver::Solver(const Sums &sums)
    : sums(sums), basis(sums.basis), penalties(basis.design.penalties),
      terms(basis.terms()), outputs(basis.outputs()), width(basis.width()),
      even(terms), unpaired(VectorXd::Zero(terms)),
      wholes(sums.folds, MatrixXd::Zero(width, width)), gram(width, width) {
  for (int term = 0; term + 1 < terms; ++term) {
    auto [left, right] = basis.products[term];
    even[term] = (left ? 1.0 / 12 : 1) * (right ? 1.0 / 12 : 1);
    if (right && basis.design.inputs[right - 1].role != Role::Paired)
      unpaired[term] = even[term];
  }
  even[terms - 1] = 1.0 / 180;

  // The paper asks for 2^(n+1) rows, which is out of reach for a large n.
  double paperRows = std::pow(2, basis.layouts.size() + 1);
  thinRows = penalties.cell == 0 ? std::min(paperRows, 2.0 * terms) : terms;

  for (int64_t cell = 0; cell < basis.cells; ++cell)
    for (int fold = 0; fold < sums.folds; ++fold) {
      if (gramOf(cell, fold)(0, 0) == 0)
        continue;
      gram = gramOf(cell, fold);
      // T G T' is (G T')' T', since G is symmetric.
      for (int side = 0; side < 2; ++side) {
        basis.forEachStep(cell, [&](Basis::Factoring at, Affine map) {
          gram.col(at.term) =
              map.scale * gram.col(at.term) + map.shift * gram.col(at.rest);
        });
        if (side == 0)
          gram.transposeInPlace();
      }
      wholes[fold] += gram;
    }
}

/// Moves `fit` towards the least-squares solution of `gram`, against `ridge`.
/// Each further round weakens the ridge's pull wherever the rows have a say.
void Solver::improve(MatrixXd &fit, int rounds) {
  factor = gram.topLeftCorner(terms, terms);
  factor.diagonal() += ridge + leastPenalty * gram(0, 0) * even;
  Eigen::LLT<Eigen::Ref<MatrixXd>> cholesky(factor);
  if (cholesky.info() != Eigen::Success)
    return;
  for (int k = 0; k < outputs; ++k)
    for (int round = 0; round < rounds; ++round) {
      step = gram.col(terms + k).head(terms);
      step.noalias() -= gram.topLeftCorner(terms, terms) * fit.col(k);
      cholesky.solveInPlace(step);
      fit.col(k) += step;
    }
}

void Solver::fitCoarse(std::optional<int> fold) {
  heldOut = fold;
  gram.setZero();
  for (int other = 0; other < sums.folds; ++other)
    if (other != heldOut)
      gram += wholes[other];

  // The penalties are on the terms of standardised inputs.
  auto varianceOf = [&](int term) {
    double mean = gram(0, term) / gram(0, 0);
    return std::max(0.0, gram(term, term) / gram(0, 0) - mean * mean);
  };
  std::vector<double> variances(basis.layouts.size() + 1);
  ridge.setZero(terms);
  for (int term = 1; term + 1 < terms; ++term) {
    auto [left, right] = basis.products[term];
    if (!left)
      variances[right] = varianceOf(term);
    ridge[term] = variances[right] *
                  (left ? penalties.pair * variances[left] : penalties.linear);
  }
  ridge[terms - 1] = penalties.pair * varianceOf(terms - 1);
  coarse.setZero(terms, outputs);
  improve(coarse, 1);
}

const MatrixXd &Solver::fitCell(int64_t cell) {
  if (basis.cells == 1 && penalties.cell > 0)
    return fine = coarse;
  fine = coarse;
  basis.forEachStep(cell, [&](Basis::Factoring at, Affine map) {
    for (int k = 0; k < outputs; ++k) {
      fine(at.rest, k) += map.shift * fine(at.term, k);
      fine(at.term, k) *= map.scale;
    }
  });

  gram.setZero();
  for (int fold = 0; fold < sums.folds; ++fold)
    if (fold != heldOut)
      gram += gramOf(cell, fold);
  double rows = gram(0, 0);
  double pull = std::max(penalties.cell, rows < thinRows ? thinPenalty : 0);
  ridge = pull * even + penalties.unpaired * unpaired;
  if (rows > 0)
    improve(fine, pull == 0 ? 3 : 1);
  return fine;
}

void Solver::addErrors(int64_t cell, VectorXd &errors) {
  auto held = gramOf(cell, *heldOut);
  for (int k = 0; k < outputs; ++k) {
    step = -2 * held.col(terms + k).head(terms);
    step.noalias() += held.topLeftCorner(terms, terms) * fine.col(k);
    errors[k] += held(terms + k, terms + k) + step.dot(fine.col(k));
  }
}

VectorXd Solver::measureSpreads() const {
  VectorXd squares = VectorXd::Zero(width), totals = squares;
  for (const MatrixXd &whole : wholes) {
    squares += whole.diagonal();
    totals += whole.col(0);
  }
  return (squares - totals.cwiseAbs2() / totals[0]).tail(outputs);
}

} // namespace

std::vector<double> solve(const Sums &sums, std::optional<int> heldOut) {
  Solver solver(sums);
  solver.fitCoarse(heldOut);
  std::vector<double> coefficients;
  for (int64_t cell = 0; cell < sums.basis.cells; ++cell) {
    const MatrixXd &fit = solver.fitCell(cell);
    coefficients.insert(coefficients.end(), fit.data(),
                        fit.data() + fit.size());
  }
  return coefficients;
}

std::vector<double> crossValidate(const Sums &sums) {
  Solver solver(sums);
  // A constant target has no spread, and only rounding for an error.
  VectorXd spreads = solver.measureSpreads().cwiseMax(1e-3);
  std::vector<double> result;
  for (int fold = 0; fold < sums.folds; ++fold) {
    VectorXd errors = VectorXd::Zero(sums.basis.outputs());
    solver.fitCoarse(fold);
    for (int64_t cell = 0; cell < sums.basis.cells; ++cell) {
      if (*sums.get(cell, fold) == 0)
        continue;
      solver.fitCell(cell);
      solver.addErrors(cell, errors);
    }
    result.push_back(errors.cwiseMax(0).cwiseQuotient(spreads).mean());
  }
  return result;
}

void forEachHeldOut(
    const Sums &sums, const Rows &rows,
    const std::function<void(int64_t, const double *, const double *)> &visit) {
  const Basis &basis = sums.basis;
  int terms = basis.terms();
  std::vector<double> factors(rows.inputs + 1), values(basis.width());
  for (int fold = 0; fold < sums.folds; ++fold) {
    std::vector<double> coefficients = solve(sums, fold);
    for (int64_t row = fold; row < rows.count; row += sums.folds) {
      int64_t cell = basis.expand(rows.input(row), rows.target(row),
                                  factors.data(), values.data());
      for (int k = 0; k < rows.outputs; ++k)
        values[terms + k] -= std::inner_product(
            values.begin(), values.begin() + terms,
            &coefficients[(cell * rows.outputs + k) * terms], 0.0);
      visit(row, factors.data(), &values[terms]);
    }
  }
}

} // namespace hc::pairnet
