#ifndef HC_RUN_FEED_H
#define HC_RUN_FEED_H

#include "core/Buffer.h"
#include "files/Samples.h"

#include <optional>

namespace hc::rt {

/// Feeds any number of samples through a model's batch size, and collects the
/// results.
class Feed {
public:
  /// `paths` has a file for each input, or one that holds them all by name.
  /// With no paths, the input is one random batch.
  Feed(const Model &model, const std::vector<std::string> &paths);

  int64_t samples() const { return sampleCount; }

  /// The outputs for all samples, which `runAll` fills.
  std::span<const TensorData> results() const { return resultViews; }

  void runAll(Context &context);

  /// Fills the input buffers with the samples from `first` on, and then zeros.
  void stage(int64_t first);

  /// Runs the staged batch.
  void runBatch(Context &context, double *launchSeconds = nullptr) const {
    context.run(inputs.pointers(), outputs.pointers(), launchSeconds);
  }

private:
  /// Which bytes of a whole tensor belong to the batch that starts at `first`.
  struct Range {
    size_t offset;
    size_t size;
  };
  Range rangeOfBatch(const hc_tensor_info &info, int64_t first) const;

  const Model &model;
  int64_t sampleCount;
  std::optional<Samples> source; ///< Empty if the input is random.
  TensorBuffers inputs;
  TensorBuffers outputs;
  TensorBuffers resultBuffers;
  std::vector<TensorData> resultViews;
};

} // namespace hc::rt

#endif
