#include "Accuracy.h"

#include "files/Elements.h"
#include "files/Fit.h"
#include "files/TensorFile.h"

#include <algorithm>
#include <cmath>
#include <cstdio>

namespace hc::rt {

std::vector<int64_t> readLabels(const std::string &path,
                                const hc_tensor_info &scores) {
  if (scores.algebra != HC_REAL || scores.rank < 2)
    fail(HC_INVALID_CALL,
         "--labels needs a real score for each sample and class, but the "
         "output '",
         scores.name, "' is ", algebraNames[scores.algebra], " with shape ",
         formatShape(shapeOf(scores)));
  int64_t samples = scores.shape[0];

  TensorFile file(path);
  const StoredTensor &tensor = file.getOnlyOr("labels");
  hc_tensor_info info{"labels", HC_I64, HC_REAL, /*batched=*/true};
  setShape(info, {samples});
  checkLabels(tensor, info, samples);

  std::vector<int64_t> labels(samples);
  readScalars(tensor, 0, samples, HC_I64, labels.data());
  checkClasses(tensor, 0, labels, countRowScalars(scores));
  return labels;
}

void printAccuracy(const TensorData &scores, std::span<const int64_t> labels) {
  size_t classes = countScalars(scores.info) / labels.size();
  size_t correct = 0;
  visitDtype(scores.info.dtype, [&]<typename Scalar>(Scalar) {
    const auto *row = static_cast<const Scalar *>(scores.data);
    for (int64_t label : labels) {
      // A row with a NaN has no highest score, and would pass for class 0.
      correct += std::max_element(row, row + classes) - row == label &&
                 std::none_of(row, row + classes,
                              [](Scalar score) { return std::isnan(score); });
      row += classes;
    }
  });
  std::printf("accuracy: %.2f%% (%zu of %zu)\n",
              100 * static_cast<double>(correct) /
                  static_cast<double>(labels.size()),
              correct, labels.size());
}

} // namespace hc::rt
