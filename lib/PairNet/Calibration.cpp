#include "lib/PairNet/Calibration.h"

#include "lib/PairNet/Solve.h"

#include <Eigen/Core>

namespace hc::pairnet {

double findSharpness(const Design &design, const Sample &sample) {
  const Rows &rows = sample.rows;
  Eigen::ArrayXXd truth =
      Eigen::ArrayXXd::Map(rows.y, rows.outputs, rows.count);
  Eigen::ArrayXXd scores = truth;
  Basis basis(design);
  forEachHeldOut(Sums(basis, rows, sample.folds), rows,
                 [&](int64_t row, const double *, const double *residuals) {
                   for (int k = 0; k < rows.outputs; ++k)
                     scores(k, row) -= residuals[k];
                 });
  scores.rowwise() -= scores.colwise().maxCoeff().eval();

  // One row's worth of doubt keeps the factor finite when no row is wrong.
  double doubt = 1.0 / (rows.count + 1);
  double wanted = (((1 - doubt) * truth + doubt / rows.outputs) * scores).sum();

  // The loss is convex, and least where the expected score is the true one.
  Range bounds{0.01, 1000};
  for (int round = 0; round < 16; ++round) {
    double factor = std::sqrt(bounds.low * bounds.high);
    Eigen::ArrayXXd odds = (factor * scores).exp();
    double expected =
        ((odds * scores).colwise().sum() / odds.colwise().sum()).sum();
    (expected < wanted ? bounds.low : bounds.high) = factor;
  }
  return bounds.middle();
}

} // namespace hc::pairnet
