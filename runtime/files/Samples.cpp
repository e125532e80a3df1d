#include "files/Samples.h"

#include "files/Fit.h"

namespace hc::rt {

Samples openSamples(std::span<const hc_tensor_info> inputs,
                    std::span<const std::string> paths, int64_t batch) {
  bool byName = paths.size() == 1 && inputs.size() > 1;
  if (paths.size() != inputs.size() && !byName)
    fail(HC_INVALID_CALL, "the model has ", inputs.size(),
         " input(s), but the list of inputs names ", paths.size(), " file(s)");
  Samples samples{.count = batch};
  for (const std::string &path : paths)
    samples.files.emplace_back(path);

  for (size_t i = 0; i < inputs.size(); ++i) {
    const hc_tensor_info &info = inputs[i];
    const StoredTensor &tensor = samples.tensors.emplace_back(
        byName ? samples.files.front().get(info.name)
               : samples.files[i].getOnlyOr(info.name));
    int64_t count = checkInput(tensor, info);
    if (!info.batched)
      continue;
    if (count == 0)
      fail(HC_INVALID_TENSOR, tensor.label, " has no samples");
    if (!samples.label.empty() && count != samples.count)
      fail(HC_INVALID_TENSOR, tensor.label, " has ", count, " samples, but ",
           samples.label, " has ", samples.count);
    samples.label = tensor.label;
    samples.count = count;
  }
  return samples;
}

} // namespace hc::rt
