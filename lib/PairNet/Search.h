// Model selection: the paper's Algorithm 1, and then a descent from its winner.
#ifndef HC_PAIRNET_SEARCH_H
#define HC_PAIRNET_SEARCH_H

#include "lib/PairNet/Fit.h"
#include "lib/PairNet/Parallel.h"

namespace hc::pairnet {

/// The rows that selection sees: all or a random part, in a random order.
class Sample {
public:
  Sample(const Rows &all, uint64_t seed);
  Sample(const Sample &) = delete;
  Sample &operator=(const Sample &) = delete;

  Rows rows;
  int folds;

private:
  std::vector<double> x, y;
};

/// Chooses whatever the options leave open in `network.design`, by the error on
/// held-out rows. Needs two rows.
void selectDesign(Network &network, const Sample &sample,
                  const Options &options, rt::ThreadPool &pool);

} // namespace hc::pairnet

#endif
