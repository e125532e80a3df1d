#ifndef HC_TRAINING_LABELLEDDATA_H
#define HC_TRAINING_LABELLEDDATA_H

#include "core/ModelLibrary.h"
#include "files/Samples.h"

namespace hc::rt {

/// Inputs and valid labels for a training model, left where and as they are
/// stored.
class LabelledData {
public:
  LabelledData(std::shared_ptr<const ModelLibrary> library,
               std::span<const std::string> inputPaths,
               const std::string &labelPath);
  LabelledData(std::shared_ptr<const ModelLibrary> library,
               const void *const *inputs, int64_t count);

  const Manifest &manifest() const { return library->manifest(); }
  const Training &training() const { return *manifest().training; }
  int64_t count() const { return samples.count; }

  /// Covers every label and a spread of the inputs, as the model sees them.
  uint32_t fingerprint() const { return checksum; }

  /// Fills a row of each batched buffer for each index, and the others whole.
  void read(std::span<const int64_t> indices, void *const *inputs) const;

private:
  void inspect();

  std::shared_ptr<const ModelLibrary> library;
  Samples samples; ///< The labels are the last tensor.
  uint32_t checksum = 0;
};

/// Checks `rows` rows of labels, which come from row `first` of `source` on.
void checkLabelValues(const Training &training, const StoredTensor &source,
                      int64_t first, int64_t rows, const void *labels);

/// Fails if `samples` leaves a short batch that the model cannot make exact.
void checkWholeBatches(const Manifest &manifest, std::string_view label,
                       int64_t samples);

} // namespace hc::rt

#endif
