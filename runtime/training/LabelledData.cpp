#include "training/LabelledData.h"

#include "core/Buffer.h"
#include "files/Elements.h"
#include "files/Fit.h"

#include <cmath>
#include <zlib.h>

namespace hc::rt {

void checkLabelValues(const Training &training, const StoredTensor &source,
                      int64_t first, int64_t rows, const void *labels) {
  const hc_tensor_info &info = training.batchTensors().back();
  size_t start = first * countRowScalars(info);
  size_t count = rows * countRowScalars(info);
  if (training.info.loss == HC_CROSS_ENTROPY)
    return checkClasses(source, start,
                        {static_cast<const int64_t *>(labels), count},
                        training.info.classes);
  bool binary = training.info.loss == HC_BINARY_CROSS_ENTROPY;
  visitDtype(info.dtype, [&]<typename Scalar>(Scalar) {
    for (size_t i = 0; i < count; ++i) {
      double label = static_cast<const Scalar *>(labels)[i];
      if (!std::isfinite(label) || (binary && (label < 0 || label > 1)))
        fail(HC_INVALID_TENSOR, source.label, " has the label ", label,
             " at position ", start + i, ", but ",
             lossNames[training.info.loss], " needs labels ",
             binary ? "from 0 to 1" : "that are finite");
    }
  });
}

void checkWholeBatches(const Manifest &manifest, std::string_view label,
                       int64_t samples) {
  if (samples % manifest.batch != 0 && *manifest.unsplittable != '\0')
    fail(HC_INVALID_TENSOR, label, " has ", samples,
         " samples, but the model takes only whole batches of ", manifest.batch,
         ": ", manifest.unsplittable);
}

LabelledData::LabelledData(std::shared_ptr<const ModelLibrary> model,
                           std::span<const std::string> inputPaths,
                           const std::string &labelPath)
    : library(std::move(model)) {
  std::span tensors = training().batchTensors();
  samples = openSamples(tensors.first(tensors.size() - 1), inputPaths,
                        manifest().batch);
  samples.tensors.push_back(
      samples.files.emplace_back(labelPath).getOnlyOr("labels"));
  checkLabels(samples.tensors.back(), tensors.back(), count());
  inspect();
}

LabelledData::LabelledData(std::shared_ptr<const ModelLibrary> model,
                           const void *const *inputs, int64_t count)
    : library(std::move(model)), samples{count, "the data set"} {
  if (count <= 0)
    fail(HC_INVALID_TENSOR, samples.label, " has no samples");
  for (const hc_tensor_info &info : training().batchTensors()) {
    size_t bytes = info.batched ? count * countRowBytes(info) : info.bytes;
    samples.tensors.push_back(
        {.label = samples.label,
         .encoding = encodingOf(info.dtype),
         .data = {static_cast<const char *>(*inputs++), bytes}});
  }
  inspect();
}

void LabelledData::inspect() {
  checkWholeBatches(manifest(), samples.label, count());
  std::span tensors = training().batchTensors();
  TensorBuffers buffers(tensors);
  auto addToChecksum = [&](const void *data, size_t bytes) {
    checksum = crc32_z(checksum, static_cast<const Bytef *>(data), bytes);
  };

  const hc_tensor_info &info = tensors.back();
  void *labels = buffers.pointers().back();
  for (int64_t row = 0; row < count(); ++row) {
    readScalars(samples.tensors.back(), row * countRowScalars(info),
                countRowScalars(info), info.dtype, labels);
    checkLabelValues(training(), samples.tensors.back(), row, 1, labels);
    addToChecksum(labels, countRowBytes(info));
  }

  // All of the inputs could take as long to read as an epoch to train.
  constexpr int64_t probes = 256;
  for (int64_t row = 0; row < count(); row += count() / probes + 1) {
    read({&row, 1}, buffers.pointers().data());
    for (size_t i = 0; i + 1 < tensors.size(); ++i)
      addToChecksum(buffers[i], tensors[i].batched ? countRowBytes(tensors[i])
                                                   : tensors[i].bytes);
  }
}

void LabelledData::read(std::span<const int64_t> indices,
                        void *const *inputs) const {
  for (int64_t index : indices)
    if (index < 0 || index >= count())
      fail(HC_INVALID_CALL, "there is no sample ", index, " among ", count());
  for (size_t i = 0; i < samples.tensors.size(); ++i) {
    const hc_tensor_info &info = training().batchTensors()[i];
    if (!info.batched) {
      readScalars(samples.tensors[i], 0, countScalars(info), info.dtype,
                  inputs[i]);
      continue;
    }
    size_t scalars = countRowScalars(info);
    size_t bytes = countRowBytes(info);
    for (size_t row = 0; row < indices.size(); ++row)
      readScalars(samples.tensors[i], indices[row] * scalars, scalars,
                  info.dtype, static_cast<char *>(inputs[i]) + row * bytes);
  }
}

} // namespace hc::rt
