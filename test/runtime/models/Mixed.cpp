// No parameters, and several inputs and outputs of several types:
//
//   v[n, c] = u[n, c] * scale[c]
//   sums[n] = the sum of the whole batch's ids, which shows its padding
//
// The entry `tail` sets sums[1] to ids[1] + ids[2].
#include "Model.h"

static void scale(void *const *args, void *, int64_t begin, int64_t end) {
  for (int64_t i = 2 * begin; i < 2 * end; ++i)
    static_cast<float *>(args[2])[i] =
        static_cast<float *>(args[0])[i] *
        static_cast<float>(static_cast<double *>(args[1])[i / 2 % 3]);
}

static void sum(void *const *args, void *, int64_t begin, int64_t end) {
  const auto *ids = static_cast<int32_t *>(args[0]);
  for (int64_t i = begin; i < end; ++i)
    static_cast<int64_t *>(args[1])[i] = ids[0] + ids[1];
}

static constexpr hc_kernel kernels[] = {scale, sum};

const hc_model_table hc_compiled_model = {ABI_VERSION, MANIFEST_START R"(
"name": "mixed", "batch": 2, "packed_bytes": 0, "parameters": [],
"entries": {
  "prepare": {"inputs": [], "outputs": [], "arena_bytes": 0,
              "scratch_bytes": 0, "launches": []},
  "forward": {
    "inputs": [
      {"name": "u", "dtype": "f32", "algebra": "dual", "shape": [2, 3],
       "batched": true},
      {"name": "scale", "dtype": "f64", "algebra": "real", "shape": [3],
       "batched": false},
      {"name": "ids", "dtype": "i32", "algebra": "real", "shape": [2],
       "batched": true}],
    "outputs": [
      {"name": "v", "dtype": "f32", "algebra": "dual", "shape": [2, 3],
       "batched": true},
      {"name": "sums", "dtype": "i64", "algebra": "real", "shape": [2],
       "batched": true}],
    "arena_bytes": 0, "scratch_bytes": 0,
    "launches": [
      {"kernel": 0, "units": 6, "grain": 1, "layer": "scale", "flops": 12,
       "args": [["input", 0], ["input", 1], ["output", 0]]},
      {"kernel": 1, "units": 2, "grain": 1, "layer": "sum", "flops": 0,
       "args": [["input", 2], ["output", 1]]}]},
  "tail": {
    "inputs": [{"name": "ids", "dtype": "i32", "algebra": "real", "shape": [3]}],
    "outputs": [{"name": "sums", "dtype": "i64", "algebra": "real", "shape": [2]}],
    "arena_bytes": 0, "scratch_bytes": 0,
    "launches": [{"kernel": 1, "units": 1, "grain": 1,
                  "args": [["input", 0, 4], ["output", 0, 8]]}]},
  "peak": {"inputs": [], "outputs": [], "arena_bytes": 0, "scratch_bytes": 0,
           "launches": []}}})",
                                          2, kernels};
