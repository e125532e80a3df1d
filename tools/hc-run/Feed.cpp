#include "Feed.h"

#include "files/Elements.h"
#include "files/Fit.h"
#include "files/Random.h"

#include <algorithm>

namespace hc::rt {

Feed::Feed(const Model &model, const std::vector<std::string> &paths)
    : model(model), sampleCount(model.info().batch) {
  if (!paths.empty())
    openInputs(paths);
  for (const hc_tensor_info &info : model.inputs()) {
    inputs.push_back(allocate(info.bytes));
    if (paths.empty())
      fillUniform(info, /*seed=*/0, /*bound=*/1, inputs.back());
  }
  for (hc_tensor_info info : model.outputs()) {
    outputs.push_back(allocate(info.bytes));
    Shape shape = shapeOf(info);
    if (info.batched)
      shape.front() = sampleCount;
    setShape(info, shape);
    resultBuffers.push_back(allocate(info.bytes));
    resultViews.push_back({info, resultBuffers.back()});
  }
}

void Feed::openInputs(const std::vector<std::string> &paths) {
  size_t count = model.inputs().size();
  bool byName = paths.size() == 1 && count > 1;
  if (paths.size() != count && !byName)
    fail(HC_INVALID_CALL, "the model has ", count,
         " input(s), but --input names ", paths.size(), " file(s)");
  for (const std::string &path : paths)
    files.emplace_back(path);

  std::string counted; // The label of the tensor that gave the sample count.
  for (size_t i = 0; i < count; ++i) {
    const hc_tensor_info &info = model.inputs()[i];
    const StoredTensor &tensor = sources.emplace_back(
        byName ? files.front().get(info.name) : files[i].getOnlyOr(info.name));
    int64_t samples = checkInput(tensor, info);
    if (!info.batched)
      continue;
    if (samples == 0)
      fail(HC_INVALID_TENSOR, tensor.label, " has no samples");
    if (!counted.empty() && samples != sampleCount)
      fail(HC_INVALID_TENSOR, tensor.label, " has ", samples, " samples, but ",
           counted, " has ", sampleCount);
    counted = tensor.label;
    sampleCount = samples;
  }

  const hc_model_info &info = model.info();
  if (sampleCount != info.batch && *info.unsplittable != '\0')
    fail(HC_INVALID_TENSOR, counted, " has ", sampleCount,
         " samples, but the model takes exactly ", info.batch, ": ",
         info.unsplittable, ". Recompile it with --batch=", sampleCount);
}

/// Aligned, so that no vector access of a kernel straddles two cache lines.
void *Feed::allocate(size_t bytes) {
  constexpr size_t alignment = 64;
  size_t space = bytes + alignment;
  void *data = storage.emplace_back(space).data();
  return std::align(alignment, bytes, data, space);
}

Feed::Range Feed::rangeOfBatch(const hc_tensor_info &info,
                               int64_t first) const {
  if (!info.batched)
    return {0, info.bytes};
  int64_t batch = model.info().batch;
  size_t sampleBytes = info.bytes / batch;
  return {first * sampleBytes,
          std::min(batch, sampleCount - first) * sampleBytes};
}

void Feed::stage(int64_t first) {
  for (size_t i = 0; i < sources.size(); ++i) {
    const hc_tensor_info &info = model.inputs()[i];
    if (!info.batched && first > 0)
      continue;
    auto [offset, size] = rangeOfBatch(info, first);
    size_t scalarSize = encodingOf(info.dtype).size;
    readScalars(sources[i], offset / scalarSize, size / scalarSize, info.dtype,
                inputs[i]);
    std::fill_n(static_cast<char *>(inputs[i]) + size, info.bytes - size, 0);
  }
}

void Feed::runAll(Context &context) {
  for (int64_t first = 0; first < sampleCount; first += model.info().batch) {
    stage(first);
    runBatch(context);
    for (size_t i = 0; i < outputs.size(); ++i) {
      auto [offset, size] = rangeOfBatch(model.outputs()[i], first);
      std::copy_n(static_cast<const char *>(outputs[i]), size,
                  static_cast<char *>(resultBuffers[i]) + offset);
    }
  }
}

} // namespace hc::rt
