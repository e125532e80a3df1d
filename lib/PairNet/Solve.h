// From sums to coefficients, in two levels. The coarse fit is one set of
// coefficients for the whole space. Each cell then corrects it as far as its
// own rows allow, so an empty cell is the coarse fit.
#ifndef HC_PAIRNET_SOLVE_H
#define HC_PAIRNET_SOLVE_H

#include "lib/PairNet/Sums.h"

namespace hc::pairnet {

/// Coefficients by cell, output and term, for the scaled targets. They are
/// fitted to all rows but those of the fold `heldOut`.
std::vector<double> solve(const Sums &sums, std::optional<int> heldOut = {});

/// The squared error of each fold under the fit to the others, over the
/// target's sum of squares, averaged over the targets.
std::vector<double> crossValidate(const Sums &sums);

/// Calls `visit(row, factors, residuals)` with each row's (1, h...) and with
/// its scaled targets less their fit to the other folds.
void forEachHeldOut(
    const Sums &sums, const Rows &rows,
    const std::function<void(int64_t, const double *, const double *)> &visit);

} // namespace hc::pairnet

#endif
