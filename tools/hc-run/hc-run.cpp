// Runs a compiled model on tensor files. See docs/hc-run.md.
#include "Accuracy.h"
#include "Timing.h"

#include <CLI/CLI.hpp>
#include <cinttypes>
#include <cstdio>
#include <list>
#include <optional>

using namespace hc;
using namespace hc::rt;

namespace {

struct Flags {
  std::string model;
  std::optional<std::string> weights;
  std::optional<uint64_t> seed;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::optional<std::string> labels;
  hc_options options{};
  bool profile = false;
  bool benchmark = false;
  double seconds = 1;
};

void declareFlags(CLI::App &app, Flags &flags) {
  app.set_version_flag("--version", "hc-run " HC_VERSION);
  app.footer("Example:\n  hc-run model.so --weights w.safetensors "
             "--input x.npy --output y.npy");
  app.add_option("model", flags.model, "The output of hc-translate")
      ->required();
  CLI::Option *weights =
      app.add_option("--weights", flags.weights, "A safetensors file");
  app.add_option("--seed", flags.seed, "Use random weights from this seed")
      ->excludes(weights);
  app.add_option("--input", flags.inputs,
                 "A .npy, IDX or safetensors file for each input, or one "
                 "safetensors file for all")
      ->allow_extra_args(false);
  app.add_option("--output", flags.outputs,
                 "A .npy or .safetensors file for each output, or one "
                 ".safetensors file for all")
      ->allow_extra_args(false);
  app.add_option("--labels", flags.labels,
                 "A class for each sample, to print the accuracy");
  app.add_option("--threads", flags.options.threads,
                 "Default: one for each CPU that the process may use")
      ->check(CLI::Range(1, HC_MAX_THREADS));
  app.add_flag("--profile", flags.profile, "Print the time of each layer");
  app.add_flag("--benchmark", flags.benchmark,
               "Print the time of one batch as JSON");
  app.add_option("--benchmark-seconds", flags.seconds,
                 "How long --benchmark and --profile measure (default: 1)")
      ->check(CLI::Range(0.0, 3600.0));
  app.add_flag("--poison", flags.options.poison,
               "Fill working memory with NaN first, to test the compiler");
}

bool isSafetensorsPath(const std::string &path) {
  return path.ends_with(".safetensors");
}

bool writesOneFile(const Flags &flags) {
  return flags.outputs.size() == 1 && isSafetensorsPath(flags.outputs.front());
}

void checkFlags(const Flags &flags, const Model &model) {
  if (!flags.weights && !flags.seed && !model.parameters().empty())
    fail(HC_INVALID_CALL, "the model has parameters: give --weights or --seed");
  bool onlyTimes = (flags.benchmark || flags.profile) &&
                   flags.outputs.empty() && !flags.labels;
  if (flags.inputs.empty() && !model.inputs().empty() && !onlyTimes)
    fail(HC_INVALID_CALL, "the model has inputs: give --input");
  size_t outputs = model.outputs().size();
  if (!flags.outputs.empty() && flags.outputs.size() != outputs &&
      !writesOneFile(flags))
    fail(HC_INVALID_CALL, "the model has ", outputs,
         " output(s), but --output names ", flags.outputs.size(),
         " file(s). Give one for each, or one .safetensors file");
  if (flags.labels && outputs == 0)
    fail(HC_INVALID_CALL, "--labels needs a model with an output");
}

/// No file is replaced until all are written.
void writeOutputs(const Flags &flags, std::span<const TensorData> results) {
  std::list<OutputFile> files;
  for (size_t i = 0; i < flags.outputs.size(); ++i) {
    OutputFile &file = files.emplace_back(flags.outputs[i]);
    if (isSafetensorsPath(flags.outputs[i]))
      writeSafetensors(file,
                       writesOneFile(flags) ? results : results.subspan(i, 1));
    else
      writeNpy(file, results[i]);
  }
  for (OutputFile &file : files)
    file.commit();
}

void run(const Flags &flags) {
  Stopwatch opening;
  Model model(flags.model);
  double loadSeconds = opening.seconds();

  // Mistakes in the data should not have to wait for the weights.
  checkFlags(flags, model);
  Feed feed(model, flags.inputs);
  std::vector<int64_t> labels;
  if (flags.labels)
    labels = readLabels(*flags.labels, feed.results().front().info);

  Stopwatch loading;
  if (flags.weights)
    model.loadWeights(*flags.weights, flags.options);
  else if (flags.seed)
    model.seedWeights(*flags.seed, flags.options);
  Context context(model, flags.options);
  loadSeconds += loading.seconds();

  Stopwatch running;
  feed.runAll(context);
  double seconds = running.seconds();
  writeOutputs(flags, feed.results());
  std::printf("%" PRId64 " samples in %.3f ms (%.1f samples/s)\n",
              feed.samples(), 1e3 * seconds,
              static_cast<double>(feed.samples()) / seconds);
  if (flags.labels)
    printAccuracy(feed.results().front(), labels);

  feed.stage(0);
  if (flags.profile)
    printProfile(model, context, feed, flags.seconds);
  if (flags.benchmark)
    printBenchmark(model, context, feed, flags.seconds, loadSeconds);
  if (std::fflush(stdout) != 0)
    failSystem("write", "the standard output");
}

} // namespace

int main(int argc, char **argv) try {
  CLI::App app("Runs a compiled model.", "hc-run");
  Flags flags;
  declareFlags(app, flags);
  CLI11_PARSE(app, argc, argv);
  run(flags);
  return 0;
} catch (const std::bad_alloc &) {
  std::fputs("hc-run: error: out of memory\n", stderr);
  return 1;
} catch (const std::exception &error) {
  std::fprintf(stderr, "hc-run: error: %s\n", error.what());
  return 1;
}
