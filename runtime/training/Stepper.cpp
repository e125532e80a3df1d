#include "training/Stepper.h"

#include "files/Random.h"
#include "training/LabelledData.h"
#include "training/Recipe.h"

#include <algorithm>

namespace hc::rt {

Stepper::Stepper(const Manifest &manifest, const hc_options &options)
    : manifest(manifest), training(*manifest.training),
      target(openDevice(manifest, options)),
      packed(target->allocate(manifest.packedBytes)),
      arena(target->allocate(
          std::max({manifest.prepare.arenaBytes, training.load.arenaBytes,
                    training.save.arenaBytes, training.step.arenaBytes,
                    training.evaluate.arenaBytes}))),
      stepper(loadEntry(training.step)),
      evaluator(loadEntry(training.evaluate)), staged(training.batchTensors()),
      arguments(training.batchTensors().size()) {
  for (const int64_t &integer : integers)
    arguments.push_back(&integer);
  for (const double &real : floats)
    arguments.push_back(&real);
  loadEntry(manifest.prepare)->run({}, nullptr);
}

std::unique_ptr<Executor> Stepper::loadEntry(const Entry &entry) const {
  return target->load(entry, packed.get(), arena.get());
}

void Stepper::load(const void *const *state) {
  loadEntry(training.load)->run({.inputs = state}, nullptr);
}

TensorBuffers Stepper::save() {
  TensorBuffers state(training.save.outputs);
  loadEntry(training.save)->run({.outputs = state.pointers().data()}, nullptr);
  return state;
}

hc_metrics Stepper::step(const void *const *inputs, int64_t rows,
                         const hc_settings &settings, uint64_t seed,
                         int64_t number, double *launchSeconds) {
  checkSettings(settings, training.info.optimizer);
  integers = {rows, static_cast<int64_t>(makeStepKey(seed, number)), number};
  floats = {settings.rate,     settings.weight_decay,
            settings.momentum, settings.nesterov ? 1.0 : 0.0,
            settings.beta1,    settings.beta2,
            settings.eps};
  return runBatch(*stepper, inputs, rows, launchSeconds);
}

hc_metrics Stepper::evaluate(const void *const *inputs, int64_t rows) {
  integers = {rows};
  return runBatch(*evaluator, inputs, rows, nullptr);
}

/// Fills `whole` with the rows, and then with copies of the first.
static void padBatch(const hc_tensor_info &info, const void *valid,
                     int64_t rows, void *whole) {
  size_t rowBytes = countRowBytes(info);
  const auto *from = static_cast<const char *>(valid);
  auto *to = static_cast<char *>(whole);
  if (from != to)
    std::copy_n(from, rows * rowBytes, to);
  for (int64_t row = rows; row < info.shape[0]; ++row)
    std::copy_n(from, rowBytes, to + row * rowBytes);
}

hc_metrics Stepper::runBatch(Executor &executor, const void *const *inputs,
                             int64_t rows, double *launchSeconds) {
  if (rows < 1 || rows > manifest.batch)
    fail(HC_INVALID_CALL, "the batch has ", rows,
         " rows, but the model takes from 1 to ", manifest.batch);
  checkWholeBatches(manifest, "the batch", rows);
  std::span tensors = training.batchTensors();
  static const StoredTensor source{.label = "the batch"};
  checkLabelValues(training, source, 0, rows, inputs[tensors.size() - 1]);

  for (size_t i = 0; i < tensors.size(); ++i) {
    bool isShort = tensors[i].batched && rows < manifest.batch;
    if (isShort)
      padBatch(tensors[i], inputs[i], rows, staged[i]);
    arguments[i] = isShort ? staged[i] : inputs[i];
  }
  hc_metrics metrics{.samples = rows};
  void *outputs[] = {&metrics.loss, &metrics.accuracy};
  executor.run({arguments.data(), outputs}, launchSeconds);
  return metrics;
}

} // namespace hc::rt
