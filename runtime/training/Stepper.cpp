#include "training/Stepper.h"

#include "files/Random.h"
#include "training/LabelledData.h"
#include "training/Recipe.h"

#include <algorithm>

namespace hc::rt {

Stepper::Stepper(const Manifest &manifest, const hc_options &options)
    : manifest(manifest), training(*manifest.training), poison(options.poison),
      pool(options.threads), packed(manifest.packedBytes),
      arena(std::max({manifest.prepare.arenaBytes, training.load.arenaBytes,
                      training.save.arenaBytes, training.step.arenaBytes,
                      training.evaluate.arenaBytes})),
      loader(training.load, pool, packed.data(), arena.data()),
      saver(training.save, pool, packed.data(), arena.data()),
      stepper(training.step, pool, packed.data(), arena.data()),
      evaluator(training.evaluate, pool, packed.data(), arena.data()),
      staged(training.batchTensors()),
      arguments(training.batchTensors().size()) {
  for (const int64_t &integer : integers)
    arguments.push_back(&integer);
  for (const double &real : floats)
    arguments.push_back(&real);
  if (poison)
    packed.poison();
  Executor preparer(manifest.prepare, pool, packed.data(), arena.data());
  run(preparer, {});
}

void Stepper::run(Executor &executor, const Bindings &bindings,
                  double *launchSeconds) const {
  if (poison)
    executor.poison(bindings.outputs);
  executor.run(bindings, launchSeconds);
}

void Stepper::load(const void *const *state) { run(loader, {.inputs = state}); }

TensorBuffers Stepper::save() {
  TensorBuffers state(training.save.outputs);
  run(saver, {.outputs = state.pointers().data()});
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
  return runBatch(stepper, inputs, rows, launchSeconds);
}

hc_metrics Stepper::evaluate(const void *const *inputs, int64_t rows) {
  integers = {rows};
  return runBatch(evaluator, inputs, rows, nullptr);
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
  run(executor, {arguments.data(), outputs}, launchSeconds);
  return metrics;
}

} // namespace hc::rt
