// The one pass over the data.
#ifndef HC_PAIRNET_SUMS_H
#define HC_PAIRNET_SUMS_H

#include "lib/PairNet/Basis.h"
#include "lib/PairNet/Parallel.h"

namespace hc::pairnet {

/// The most that one `Sums` may hold: a gibibyte.
inline constexpr double maxSumValues = 1 << 27;

/// The Gram matrix of the terms and targets, for each cell and fold. Row r is
/// in fold r % folds. The bits do not depend on the number of threads.
class Sums {
public:
  Sums(const Basis &basis, const Rows &rows, int folds,
       rt::ThreadPool *pool = nullptr);

  /// A symmetric matrix with the basis's width.
  const double *get(int64_t cell, int fold) const {
    return &values[(cell * folds + fold) * area];
  }

  /// The values that the sums of a design take, for one fold.
  static double countValues(const Design &design);

  const Basis &basis;
  const int folds;

private:
  void addNarrow(const Rows &rows, int64_t first, int64_t last,
                 double *sums) const;
  void addWide(const Rows &rows, int64_t first, int64_t last,
               double *sums) const;

  int64_t area;
  std::vector<double> values;
};

} // namespace hc::pairnet

#endif
