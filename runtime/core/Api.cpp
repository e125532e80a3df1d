// The C API: checks its arguments and turns exceptions into statuses.
#include "core/Executor.h"
#include "core/ModelLibrary.h"
#include "core/Weights.h"
#include "files/Tensor.h"

#include <cstdio>
#include <mutex>

using namespace hc::rt;

struct hc_model {
  explicit hc_model(const char *path)
      : library(std::make_shared<ModelLibrary>(path)) {
    const Entry &forward = manifest().forward;
    for (const Launch &launch : forward.launches)
      launches.push_back(launch.info);
    info = {.name = manifest().name,
            .batch = manifest().batch,
            .unsplittable = manifest().unsplittable,
            .input_count = forward.inputs.size(),
            .inputs = forward.inputs.data(),
            .output_count = forward.outputs.size(),
            .outputs = forward.outputs.data(),
            .parameter_count = manifest().parameters.size(),
            .parameters = manifest().parameters.data(),
            .launch_count = launches.size(),
            .launches = launches.data()};
  }

  const Manifest &manifest() const { return library->manifest(); }

  void setPacked(Buffer buffer) {
    std::lock_guard lock(mutex);
    packed = std::make_shared<Buffer>(std::move(buffer));
  }

  std::shared_ptr<const Buffer> getPacked(const hc_options &options) {
    std::lock_guard lock(mutex);
    if (packed)
      return packed;
    if (!manifest().parameters.empty())
      fail(HC_INVALID_CALL, "the model '", info.name,
           "' has parameters: load or seed its weights first");
    // `prepare` may still have constants to pack.
    return packed =
               std::make_shared<Buffer>(packFromSeed(manifest(), 0, options));
  }

  std::shared_ptr<const ModelLibrary> library;
  std::vector<hc_launch_info> launches;
  hc_model_info info{};
  std::mutex mutex; ///< Guards `packed`.
  std::shared_ptr<const Buffer> packed;
};

struct hc_context {
  hc_context(hc_model &model, const hc_options &options)
      : library(model.library), packed(model.getPacked(options)),
        pool(options.threads), poison(options.poison),
        executor(model.manifest().forward, pool, packed->data()) {}

  std::unique_lock<std::mutex> claim() {
    std::unique_lock lock(busy, std::try_to_lock);
    if (!lock)
      fail(HC_INVALID_CALL,
           "the context is in use: give each thread a context of its own");
    return lock;
  }

  std::shared_ptr<const ModelLibrary> library;
  std::shared_ptr<const Buffer> packed;
  ThreadPool pool;
  bool poison;
  std::mutex busy;
  Executor executor;
};

namespace {

/// Fixed in size, so that reporting an error cannot fail.
thread_local char lastError[4096];

hc_status report(hc_status status, const char *message) {
  std::snprintf(lastError, sizeof lastError, "%s", message);
  return status;
}

template <typename Body> hc_status guard(Body body) noexcept {
  try {
    body();
    return HC_OK;
  } catch (const hc::Error &error) {
    return report(error.status, error.what());
  } catch (const std::bad_alloc &) {
    return report(HC_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception &error) {
    return report(HC_INTERNAL_ERROR, error.what());
  }
}

template <typename T> T *require(T *pointer, const char *name) {
  if (!pointer)
    fail(HC_INVALID_CALL, "the argument '", name, "' is null");
  return pointer;
}

hc_options orDefaults(const hc_options *options) {
  return options ? *options : hc_options{};
}

void checkBuffers(const void *const *buffers, size_t count,
                  std::span<const hc_tensor_info> tensors, const char *role) {
  if (count != tensors.size())
    fail(HC_INVALID_CALL, "the model has ", tensors.size(), " ", role,
         ", but the call has ", count);
  for (size_t i = 0; i < count; ++i) {
    auto address = reinterpret_cast<uintptr_t>(require(buffers, role)[i]);
    if ((address == 0 && tensors[i].bytes != 0) ||
        address % encodingOf(tensors[i].dtype).size != 0)
      fail(HC_INVALID_CALL, "the buffer for '", tensors[i].name,
           "' is null or not aligned for ", dtypeNames[tensors[i].dtype]);
  }
}

/// The best run counts, since interruptions only ever slow one down.
double measurePeak(const Entry &peak, ThreadPool &pool) {
  using Clock = std::chrono::steady_clock;
  double flops = 0;
  for (const Launch &launch : peak.launches)
    flops += launch.info.flops;
  Executor executor(peak, pool, nullptr);
  auto deadline = Clock::now() + std::chrono::milliseconds(200);
  auto best = Clock::duration::max();
  do {
    auto start = Clock::now();
    executor.run({});
    best = std::min(best, Clock::now() - start);
  } while (Clock::now() < deadline);
  return flops / std::chrono::duration<double>(best).count();
}

} // namespace

const char *hc_last_error() { return lastError; }

hc_status hc_model_open(const char *path, hc_model **model) {
  return guard([&] {
    *require(model, "model") = nullptr;
    *model = new hc_model(require(path, "path"));
  });
}

void hc_model_close(hc_model *model) { delete model; }

const hc_model_info *hc_model_get_info(const hc_model *model) {
  return model ? &model->info : nullptr;
}

hc_status hc_model_load_weights(hc_model *model, const char *path,
                                const hc_options *options) {
  return guard([&] {
    require(model, "model");
    model->setPacked(packFromFile(model->manifest(), require(path, "path"),
                                  orDefaults(options)));
  });
}

hc_status hc_model_seed_weights(hc_model *model, uint64_t seed,
                                const hc_options *options) {
  return guard([&] {
    require(model, "model");
    model->setPacked(
        packFromSeed(model->manifest(), seed, orDefaults(options)));
  });
}

hc_status hc_context_create(hc_model *model, const hc_options *options,
                            hc_context **context) {
  return guard([&] {
    *require(context, "context") = nullptr;
    *context = new hc_context(*require(model, "model"), orDefaults(options));
  });
}

void hc_context_destroy(hc_context *context) { delete context; }

int hc_context_get_threads(const hc_context *context) {
  return context ? static_cast<int>(context->pool.size()) : 0;
}

hc_status hc_context_run(hc_context *context, const void *const *inputs,
                         size_t inputCount, void *const *outputs,
                         size_t outputCount, double *launchSeconds) {
  return guard([&] {
    auto lock = require(context, "context")->claim();
    const Entry &forward = context->library->manifest().forward;
    checkBuffers(inputs, inputCount, forward.inputs, "inputs");
    checkBuffers(outputs, outputCount, forward.outputs, "outputs");
    if (context->poison) {
      context->executor.poison();
      for (size_t i = 0; i < outputCount; ++i)
        Buffer::poison(outputs[i], forward.outputs[i].bytes);
    }
    context->executor.run({inputs, outputs}, launchSeconds);
  });
}

hc_status hc_context_measure_peak(hc_context *context, double *flops) {
  return guard([&] {
    auto lock = require(context, "context")->claim();
    require(flops, "flops");
    *flops = measurePeak(context->library->manifest().peak, context->pool);
  });
}
