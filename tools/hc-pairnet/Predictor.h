#ifndef HC_PAIRNET_PREDICTOR_H
#define HC_PAIRNET_PREDICTOR_H

#include "hc/runtime.hpp"
#include "lib/PairNet/Folder.h"

namespace hc::pairnet {

/// Compiles a folder's description, and runs it through the runtime.
class Predictor {
public:
  /// Plans for about `rows` rows.
  Predictor(const std::filesystem::path &folder, const Schema &schema,
            int64_t rows, int threads);

  /// Both are row-major.
  void run(std::span<const double> x, std::span<double> y);

private:
  size_t inputs, outputs;
  int64_t batch;
  Model model;
  Context context;
};

} // namespace hc::pairnet

#endif
