// Ownership and exceptions over the C API, which documents each call.
#ifndef HC_RUNTIME_HPP
#define HC_RUNTIME_HPP

#include "hc/runtime.h"

#include <memory>
#include <span>
#include <stdexcept>
#include <string>

namespace hc {

class Error : public std::runtime_error {
public:
  Error(hc_status status, const std::string &message)
      : std::runtime_error(message), status(status) {}

  hc_status status;
};

namespace detail {
inline void check(hc_status status) {
  if (status != HC_OK)
    throw Error(status, hc_last_error());
}
} // namespace detail

class Model {
public:
  explicit Model(const std::string &path,
                 const std::string &entry = "forward") {
    hc_model *model = nullptr;
    detail::check(hc_model_open_entry(path.c_str(), entry.c_str(), &model));
    handle.reset(model);
  }

  void loadWeights(const std::string &path, const hc_options &options = {}) {
    detail::check(hc_model_load_weights(get(), path.c_str(), &options));
  }
  void seedWeights(uint64_t seed, const hc_options &options = {}) {
    detail::check(hc_model_seed_weights(get(), seed, &options));
  }

  const hc_model_info &info() const { return *hc_model_get_info(get()); }
  std::span<const hc_tensor_info> inputs() const {
    return {info().inputs, info().input_count};
  }
  std::span<const hc_tensor_info> outputs() const {
    return {info().outputs, info().output_count};
  }
  std::span<const hc_tensor_info> parameters() const {
    return {info().parameters, info().parameter_count};
  }
  std::span<const hc_launch_info> launches() const {
    return {info().launches, info().launch_count};
  }

  hc_model *get() const { return handle.get(); }

private:
  std::unique_ptr<hc_model, void (*)(hc_model *)> handle{nullptr,
                                                         hc_model_close};
};

class Context {
public:
  explicit Context(const Model &model, const hc_options &options = {}) {
    hc_context *context = nullptr;
    detail::check(hc_context_create(model.get(), &options, &context));
    handle.reset(context);
  }

  void run(std::span<const void *const> inputs, std::span<void *const> outputs,
           double *launchSeconds = nullptr) {
    detail::check(hc_context_run(get(), inputs.data(), inputs.size(),
                                 outputs.data(), outputs.size(),
                                 launchSeconds));
  }
  /// For a model with one input and one output.
  void run(const void *input, void *output) { run({&input, 1}, {&output, 1}); }

  void enqueue(std::span<const void *const> inputs,
               std::span<void *const> outputs, void *stream) {
    detail::check(hc_context_enqueue(get(), inputs.data(), inputs.size(),
                                     outputs.data(), outputs.size(), stream));
  }

  double measurePeak() {
    double flops = 0;
    detail::check(hc_context_measure_peak(get(), &flops));
    return flops;
  }

  int threads() const { return hc_context_get_threads(get()); }
  hc_context *get() const { return handle.get(); }

private:
  std::unique_ptr<hc_context, void (*)(hc_context *)> handle{
      nullptr, hc_context_destroy};
};

} // namespace hc

#endif
