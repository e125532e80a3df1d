// Trains a compiled model on tensor files. See docs/hc-train.md.
#include "Session.h"
#include "core/Buffer.h"
#include "files/Fit.h"
#include "files/Random.h"

using namespace hc;
using namespace hc::rt;

namespace {

/// Times steps on the first batch of the data, or else on random inputs with
/// labels of zero.
void timeSteps(const Flags &flags, const Model &model, Trainer &trainer,
               const std::optional<Dataset> &data, const hc_settings &settings,
               double loadSeconds) {
  TensorBuffers batch(model.inputs());
  int64_t rows = model.info().batch;
  if (data) {
    std::vector<int64_t> indices(rows);
    for (int64_t row = 0; row < rows; ++row)
      indices[row] = row % data->samples();
    data->read(indices, batch.pointers());
  } else {
    for (size_t i = 0; i + 1 < model.inputs().size(); ++i)
      fillUniform(model.inputs()[i], /*seed=*/0, /*bound=*/1, batch[i]);
  }
  printTimings(flags.timing, {model, trainer.info().threads, loadSeconds,
                              [&](double *times) {
                                trainer.step(batch.pointers(), rows, settings,
                                             times);
                              },
                              [&] { return trainer.measurePeak(); }});
}

Trainer makeTrainer(const Flags &flags, const Model &model) {
  Trainer trainer(model, flags.seed.value_or(0), flags.options);
  if (flags.weights)
    trainer.loadWeights(*flags.weights);
  if (flags.resume)
    trainer.restore(*flags.resume);
  if (flags.seed && *flags.seed != trainer.info().seed)
    fail(HC_INVALID_CALL, "the run began with the seed ", trainer.info().seed,
         ", which cannot change");
  return trainer;
}

void run(const Flags &flags) {
  flags.checkPaths();
  Stopwatch opening;
  Model model(flags.model);
  requireTraining(model.info());
  if (!flags.labels && !flags.onlyTimes())
    fail(HC_INVALID_CALL, "training needs data: give --input and --labels");
  Trainer trainer = makeTrainer(flags, model);
  double loadSeconds = opening.seconds();

  hc_recipe recipe = flags.applyTo(trainer.info().recipe);
  std::optional<Dataset> data, validation;
  if (flags.labels) {
    data.emplace(model, flags.inputs, *flags.labels);
    trainer.plan(*data, recipe, flags.amend);
  }
  if (flags.validationLabels)
    validation.emplace(model, flags.validationInputs, *flags.validationLabels);

  if (!flags.onlyTimes())
    Session(flags, model, trainer, *data, validation).run();
  if (flags.timing.any())
    timeSteps(flags, model, trainer, data, recipe.settings, loadSeconds);
}

} // namespace

int main(int argc, char **argv) {
  Flags flags;
  return runTool(
      "hc-train", "Trains a model compiled with hc-translate --train.",
      {argv, argv + argc}, flags, [&](CLI::App &app) { flags.declare(app); },
      [&] { run(flags); });
}
