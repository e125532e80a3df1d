// Three classes, with complex parameters w and b:
//
//   h[c]      = x[c] * w[c].x + b[c].x
//   scores[c] = h[c] + h[(c + 1) % 3] * w[c].y + b[c].y
#include "Model.h"

#include <algorithm>

static float *floats(void *buffer) { return static_cast<float *>(buffer); }

static void copy(void *const *args, void *, int64_t begin, int64_t end) {
  std::copy(floats(args[0]) + begin, floats(args[0]) + end,
            floats(args[1]) + begin);
}

static void scale(void *const *args, void *scratch, int64_t begin,
                  int64_t end) {
  for (int64_t i = begin; i < end; ++i) {
    *floats(scratch) = floats(args[0])[i] * floats(args[1])[i % 3 * 2];
    floats(args[3])[i] = *floats(scratch) + floats(args[2])[i % 3 * 2];
  }
}

static void mix(void *const *args, void *, int64_t begin, int64_t end) {
  const float *hidden = floats(args[0]);
  for (int64_t i = begin; i < end; ++i)
    floats(args[3])[i] =
        hidden[i] +
        hidden[i / 3 * 3 + (i + 1) % 3] * floats(args[1])[i % 3 * 2 + 1] +
        floats(args[2])[i % 3 * 2 + 1];
}

static void idle(void *const *, void *, int64_t, int64_t) {}

static constexpr hc_kernel kernels[] = {copy, scale, mix, idle};

const hc_model_table hc_compiled_model = {ABI_VERSION, MANIFEST_START R"(
"name": "classifier", "batch": 4, "packed_bytes": 128,
"parameters": [
  {"name": "fc.weight", "dtype": "f32", "algebra": "complex", "shape": [3],
   "init": {"uniform": 0.5}},
  {"name": "fc.bias", "dtype": "f32", "algebra": "complex", "shape": [3],
   "init": {"constant": [7.0, 0.0]}}],
"entries": {
  "prepare": {
    "inputs": [], "outputs": [], "arena_bytes": 24, "scratch_bytes": 0,
    "launches": [
      {"kernel": 0, "units": 6, "grain": 1, "layer": "fc", "flops": 0,
       "args": [["parameter", 0], ["arena", 0]]},
      {"kernel": 0, "units": 6, "grain": 2, "layer": "fc", "flops": 0,
       "args": [["arena", 0], ["packed", 0]]},
      {"kernel": 0, "units": 6, "grain": 6, "layer": "fc", "flops": 0,
       "args": [["parameter", 1], ["packed", 64]]}]},
  "forward": {
    "inputs": [{"name": "x", "dtype": "f32", "algebra": "real",
                "shape": [4, 1, 3], "batched": true}],
    "outputs": [{"name": "scores", "dtype": "f32", "algebra": "real",
                 "shape": [4, 3], "batched": true}],
    "arena_bytes": 192, "scratch_bytes": 4,
    "launches": [
      {"kernel": 1, "units": 12, "grain": 1, "layer": "fc", "flops": 24,
       "args": [["input", 0], ["packed", 0], ["packed", 64], ["arena", 64]]},
      {"kernel": 2, "units": 12, "grain": 5, "layer": "fc", "flops": 36,
       "args": [["arena", 64], ["packed", 0], ["packed", 64], ["arena", 128]]},
      {"kernel": 0, "units": 12, "grain": 16, "layer": "tail", "flops": 0,
       "args": [["arena", 128], ["output", 0]]}]},
  "peak": {
    "inputs": [], "outputs": [], "arena_bytes": 0, "scratch_bytes": 0,
    "launches": [{"kernel": 3, "units": 8, "grain": 1, "layer": "peak",
                  "flops": 1e3, "args": []}]}}})",
                                          4, kernels};
