/* The C API that runs compiled models. See docs/runtime.md.
 *
 * Any number of threads may use one model. A context serves one call at a time.
 */
#ifndef HC_RUNTIME_H
#define HC_RUNTIME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define HC_API __attribute__((visibility("default")))
#define HC_MAX_RANK 16
#define HC_MAX_THREADS 1024

typedef enum hc_status {
  HC_OK,
  HC_INVALID_CALL,       /* The arguments or the order of calls are wrong. */
  HC_IO_ERROR,           /* The system could not read or write a file. */
  HC_INVALID_FILE,       /* A file is truncated, damaged or of another kind. */
  HC_INCOMPATIBLE_MODEL, /* The model is for another ABI, CPU or GPU. */
  HC_INVALID_TENSOR,     /* A tensor is missing or does not fit the model. */
  HC_OUT_OF_MEMORY,
  HC_INTERNAL_ERROR,
  HC_NOT_FINITE,  /* Training met a NaN or an infinity. */
  HC_DEVICE_ERROR /* A GPU or its driver is missing, too old or at fault. */
} hc_status;

typedef enum hc_dtype { HC_F32, HC_F64, HC_I32, HC_I64, HC_BOOL } hc_dtype;

typedef enum hc_algebra { HC_REAL, HC_COMPLEX, HC_DUAL, HC_DOUBLE } hc_algebra;

/* A row-major tensor as it lies in memory: unless the algebra is real, `shape`
 * ends with an axis of 2. */
typedef struct hc_tensor_info {
  const char *name;
  hc_dtype dtype;
  hc_algebra algebra;
  bool batched; /* The first axis counts samples. */
  size_t rank;
  int64_t shape[HC_MAX_RANK];
  size_t bytes;
} hc_tensor_info;

typedef struct hc_launch_info {
  const char *layer;
  double flops;
} hc_launch_info;

typedef enum hc_loss {
  HC_CROSS_ENTROPY,
  HC_BINARY_CROSS_ENTROPY,
  HC_MSE
} hc_loss;

typedef enum hc_optimizer { HC_SGD, HC_ADAM, HC_ADAMW } hc_optimizer;

typedef struct hc_training_info {
  hc_loss loss;
  hc_optimizer optimizer;
  int64_t classes; /* 0 unless the loss is cross-entropy. */
} hc_training_info;

/* A model for training has the labels as its last input, no outputs, and the
 * launches of one step. */
typedef struct hc_model_info {
  const char *name;
  int64_t batch;
  const char *unsplittable; /* Why samples depend on each other, or "". */
  size_t input_count;
  const hc_tensor_info *inputs;
  size_t output_count;
  const hc_tensor_info *outputs;
  size_t parameter_count;
  const hc_tensor_info *parameters;
  size_t launch_count;
  const hc_launch_info *launches;
  const hc_training_info *training; /* Null in a model for inference. */
} hc_model_info;

/* Zeros, or a null pointer in place of the struct, give the defaults. */
typedef struct hc_options {
  int threads; /* 0 is one for each CPU in the caller's affinity mask. */
  bool poison; /* For tests: start every buffer that code writes as NaN. */
  int device;  /* The GPU's number, for a model compiled for one. */
} hc_options;

typedef struct hc_model hc_model;
typedef struct hc_context hc_context;

/* The message of the calling thread's last failed call. */
HC_API const char *hc_last_error(void);

HC_API hc_status hc_model_open(const char *path, hc_model **model);

/* Opens a model whose contexts run the entry `name` in place of "forward", as
 * "backward" of a model compiled with --backward. */
HC_API hc_status hc_model_open_entry(const char *path, const char *name,
                                     hc_model **model);

/* The model's contexts stay usable. */
HC_API void hc_model_close(hc_model *model);

/* Valid until the model is closed. */
HC_API const hc_model_info *hc_model_get_info(const hc_model *model);

/* Both pack weights for the contexts that are created afterwards. A failure
 * leaves the earlier weights in place. */
HC_API hc_status hc_model_load_weights(hc_model *model, const char *path,
                                       const hc_options *options);
HC_API hc_status hc_model_seed_weights(hc_model *model, uint64_t seed,
                                       const hc_options *options);

HC_API hc_status hc_context_create(hc_model *model, const hc_options *options,
                                   hc_context **context);

HC_API void hc_context_destroy(hc_context *context);

HC_API int hc_context_get_threads(const hc_context *context);

/* Runs one batch. The arrays hold a buffer of the host for each input and
 * output of the model, and no output may overlap another buffer. Unless it is
 * null, `launch_seconds` receives `launch_count` durations. Allocates nothing,
 * except in a GPU's first run. */
HC_API hc_status hc_context_run(hc_context *context, const void *const *inputs,
                                size_t input_count, void *const *outputs,
                                size_t output_count, double *launch_seconds);

/* Adds one batch to `stream`, a CUstream or cudaStream_t of the primary context
 * of the context's GPU, and does not wait for it. The buffers are in that GPU's
 * memory. Those that are aligned to 16 bytes are used in place. */
HC_API hc_status hc_context_enqueue(hc_context *context,
                                    const void *const *inputs,
                                    size_t input_count, void *const *outputs,
                                    size_t output_count, void *stream);

/* Measures the floating-point operations per second that the context's threads
 * reach on registers alone. Takes about 0.2 s. Gives 0 on a GPU. */
HC_API hc_status hc_context_measure_peak(hc_context *context, double *flops);

#ifdef __cplusplus
}
#endif

#endif
