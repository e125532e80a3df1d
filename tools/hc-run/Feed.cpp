#include "Feed.h"

#include "files/Elements.h"
#include "files/Random.h"

#include <algorithm>

namespace hc::rt {

Feed::Feed(const Model &model, const std::vector<std::string> &paths)
    : model(model), sampleCount(model.info().batch), inputs(model.inputs()),
      outputs(model.outputs()) {
  const hc_model_info &about = model.info();
  if (paths.empty()) {
    for (size_t i = 0; i < about.input_count; ++i)
      fillUniform(about.inputs[i], /*seed=*/0, /*bound=*/1, inputs[i]);
  } else {
    source = openSamples(model.inputs(), paths, about.batch);
    sampleCount = source->count;
    if (sampleCount != about.batch && *about.unsplittable != '\0')
      fail(HC_INVALID_TENSOR, source->label, " has ", sampleCount,
           " samples, but the model takes exactly ", about.batch, ": ",
           about.unsplittable, ". Recompile it with --batch=", sampleCount);
  }
  for (hc_tensor_info info : model.outputs()) {
    Shape shape = shapeOf(info);
    if (info.batched)
      shape.front() = sampleCount;
    setShape(info, shape);
    resultViews.push_back({info, resultBuffers.add(info)});
  }
}

Feed::Range Feed::rangeOfBatch(const hc_tensor_info &info,
                               int64_t first) const {
  if (!info.batched)
    return {0, info.bytes};
  int64_t batch = model.info().batch;
  size_t sampleBytes = countRowBytes(info);
  return {first * sampleBytes,
          std::min(batch, sampleCount - first) * sampleBytes};
}

void Feed::stage(int64_t first) {
  for (size_t i = 0; source && i < source->tensors.size(); ++i) {
    const hc_tensor_info &info = model.inputs()[i];
    if (!info.batched && first > 0)
      continue;
    auto [offset, size] = rangeOfBatch(info, first);
    size_t scalarSize = encodingOf(info.dtype).size;
    readScalars(source->tensors[i], offset / scalarSize, size / scalarSize,
                info.dtype, inputs[i]);
    std::fill_n(static_cast<char *>(inputs[i]) + size, info.bytes - size, 0);
  }
}

void Feed::runAll(Context &context) {
  for (int64_t first = 0; first < sampleCount; first += model.info().batch) {
    stage(first);
    runBatch(context);
    for (size_t i = 0; i < resultViews.size(); ++i) {
      auto [offset, size] = rangeOfBatch(model.outputs()[i], first);
      std::copy_n(static_cast<const char *>(outputs[i]), size,
                  static_cast<char *>(resultBuffers[i]) + offset);
    }
  }
}

} // namespace hc::rt
