// Places buffers whose lives do not overlap at the same offsets.

#include "hc/abi.h"
#include "lib/Codegen/Program.h"

#include "llvm/ADT/MapVector.h"

#include <map>

namespace hc {
namespace {

int64_t alignedSize(const Buffer *buffer) {
  return int64_t(llvm::alignTo(buffer->bytes(), HC_ALIGNMENT));
}

/// Gives each buffer the lowest gap that holds it when it is first used. Low
/// addresses are the ones most recently freed, and so still in the cache.
void planArena(Entry &entry) {
  DenseMap<Buffer *, size_t> lastUse;
  for (auto [time, launch] : llvm::enumerate(entry.launches))
    for (Buffer *buffer : launch.args)
      if (buffer->space == Space::Arena)
        lastUse[buffer] = time;

  std::map<int64_t, Buffer *> live;
  DenseSet<Buffer *> placed;
  for (auto [time, launch] : llvm::enumerate(entry.launches)) {
    for (Buffer *buffer : launch.args) {
      if (!lastUse.contains(buffer) || !placed.insert(buffer).second)
        continue;
      int64_t size = alignedSize(buffer), offset = 0;
      for (auto [start, other] : live) {
        if (offset + size <= start)
          break;
        offset = start + alignedSize(other);
      }
      buffer->position = offset;
      live[offset] = buffer;
      entry.arenaBytes = std::max(entry.arenaBytes, offset + size);
    }
    for (Buffer *buffer : launch.args)
      if (lastUse.contains(buffer) && lastUse[buffer] == time)
        live.erase(buffer->position);
  }
}

} // namespace

void Program::planMemory() {
  for (auto &[name, entry] : entries)
    planArena(entry);
  for (Buffer &buffer : buffers)
    if (buffer.space == Space::Packed) {
      buffer.position = packedBytes;
      packedBytes += alignedSize(&buffer);
    }
}

} // namespace hc
