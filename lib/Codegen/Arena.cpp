// Places buffers whose lives do not overlap at the same offsets.

#include "lib/Codegen/Program.h"

#include "llvm/ADT/MapVector.h"

#include <map>

namespace hc {
/// Gives each buffer the lowest gap that holds it when it is first used. Low
/// addresses are the ones most recently freed, and so still in the cache.
int64_t placeInGaps(Space space, ArrayRef<ArrayRef<Buffer *>> steps) {
  DenseMap<Buffer *, size_t> lastUse;
  for (auto [time, step] : llvm::enumerate(steps))
    for (Buffer *buffer : step)
      if (buffer->space == space)
        lastUse[buffer] = time;

  int64_t bytes = 0;
  std::map<int64_t, Buffer *> live;
  DenseSet<Buffer *> placed;
  for (auto [time, step] : llvm::enumerate(steps)) {
    for (Buffer *buffer : step) {
      if (!lastUse.contains(buffer) || !placed.insert(buffer).second)
        continue;
      int64_t size = buffer->alignedBytes(), offset = 0;
      for (auto [start, other] : live) {
        if (offset + size <= start)
          break;
        offset = start + other->alignedBytes();
      }
      buffer->position = offset;
      live[offset] = buffer;
      bytes = std::max(bytes, offset + size);
    }
    for (Buffer *buffer : step)
      if (lastUse.contains(buffer) && lastUse[buffer] == time)
        live.erase(buffer->position);
  }
  return bytes;
}

void Program::splitBackward() {
  Entry &forward = entries["forward"],
        &backward = entries["backward"] = forward;
  std::erase_if(forward.launches, std::mem_fn(&Launch::isBackward));
  std::erase_if(backward.launches, std::not_fn(&Launch::isBackward));
  auto [inputs, outputs] = *forward.signature.forward;
  DenseSet<Buffer *> written;
  for (const Launch &launch : forward.launches)
    written.insert_range(launch.args);

  int64_t savedBytes = 0;
  DenseMap<Buffer *, Buffer *> views;
  for (Launch &launch : backward.launches)
    for (Buffer *&buffer : launch.args) {
      Buffer *&view = views[buffer];
      if (!view) {
        view = &buffers.emplace_back(*buffer);
        if (buffer->space == Space::Packed) {
          buffers.pop_back();
          view = buffer;
        } else if (buffer->space == Space::Output) {
          view->position -= int64_t(outputs);
        } else if (buffer->space == Space::Arena && written.contains(buffer)) {
          view->space = Space::Input;
          view->position = int64_t(backward.signature.inputs.size());
          buffer->space = Space::Output;
          buffer->position = int64_t(outputs);
          buffer->offset = view->offset = savedBytes;
          savedBytes += buffer->alignedBytes();
        }
      }
      buffer = view;
    }

  MLIRContext *context = forward.signature.outputs[0].type.getContext();
  Signature::Tensor saved{
      .name = "saved",
      .type = RankedTensorType::get(std::max<int64_t>(savedBytes / 4, 1),
                                    IntegerType::get(context, 32))};
  forward.signature.inputs.resize(inputs);
  forward.signature.outputs.resize(outputs);
  forward.signature.outputs.push_back(saved);
  if (forward.signature.unsplittable.empty())
    forward.signature.unsplittable = "it saves one batch for its gradients";
  backward.signature.inputs.push_back(saved);
  std::vector<Signature::Tensor> &gradients = backward.signature.outputs;
  gradients.erase(gradients.begin(), gradients.begin() + outputs);
}

void Program::planMemory() {
  for (auto &[name, entry] : entries)
    entry.arenaBytes = placeInGaps(
        Space::Arena,
        llvm::map_to_vector(entry.launches, [](const Launch &launch) {
          return ArrayRef(launch.args);
        }));
  auto append = [end = int64_t{0}](Buffer *buffer) mutable {
    buffer->position = end;
    return end += buffer->alignedBytes();
  };
  DenseSet<Buffer *> summed;
  for (const Sum &sum : sums)
    summed.insert(sum.buffer);
  for (Buffer &buffer : buffers)
    if (buffer.space == Space::Packed && !summed.contains(&buffer))
      packedBytes = append(&buffer);
  for (const Sum &sum : sums)
    if (int64_t end = append(sum.buffer); !sum.isGradient)
      packedBytes = end;
}

} // namespace hc
