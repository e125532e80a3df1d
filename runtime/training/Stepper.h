#ifndef HC_TRAINING_STEPPER_H
#define HC_TRAINING_STEPPER_H

#include "core/Buffer.h"
#include "core/Device.h"
#include "hc/training.h"

namespace hc::rt {

/// The live state of a training model, and its entries as calls on one batch.
class Stepper {
public:
  /// The state is undefined until the first `load`.
  Stepper(const Manifest &manifest, const hc_options &options);

  /// Both have a tensor for each of the manifest's parameters.
  void load(const void *const *state);
  TensorBuffers save();

  /// `number` is 1 for the first step.
  hc_metrics step(const void *const *inputs, int64_t rows,
                  const hc_settings &settings, uint64_t seed, int64_t number,
                  double *launchSeconds = nullptr);
  hc_metrics evaluate(const void *const *inputs, int64_t rows);

  /// Buffers for a whole batch. Inputs that are put there are never copied.
  void *const *staging() const { return staged.pointers().data(); }

  Device &device() { return *target; }

private:
  std::unique_ptr<Executor> loadEntry(const Entry &entry) const;
  hc_metrics runBatch(Executor &executor, const void *const *inputs,
                      int64_t rows, double *launchSeconds);

  const Manifest &manifest;
  const Training &training;
  std::unique_ptr<Device> target;
  Memory packed;
  Memory arena;
  /// The other entries' executors are not kept, since on a GPU each would hold
  /// a copy of the state.
  std::unique_ptr<Executor> stepper;
  std::unique_ptr<Executor> evaluator;
  TensorBuffers staged;
  std::array<int64_t, Training::integerInputs> integers{};
  std::array<double, Training::floatInputs> floats{};
  /// The batch, and then the addresses of the scalars above.
  std::vector<const void *> arguments;
};

} // namespace hc::rt

#endif
