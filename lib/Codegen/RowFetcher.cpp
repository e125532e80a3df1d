#include "lib/Codegen/RowFetcher.h"
#include "lib/Codegen/LightOps.h"
#include "lib/Codegen/Rows.h"
#include "lib/Conversion/Stages.h"
#include "lib/Schedule/Axis.h"

namespace hc {

RowFetcher::RowFetcher(ArrayRef<Group> groups, const Machine &machine,
                       const Program &program) {
  constexpr int64_t elementaryOps = 20, leastOps = 8;
  size_t axes = groups[0].rowAxes;
  auto elementsOfRow = [&](Value tensor) {
    return ShapedType::getNumElements(shapeOf(tensor).drop_front(axes));
  };
  int64_t longest = 0;
  auto add = [&](Value tensor, int64_t rowsAhead) {
    const Placement &place = program.placements.at(tensor);
    int64_t length = place.buffer->elements, bytes = place.buffer->bytes();
    for (auto [size, stride] :
         llvm::zip(shapeOf(tensor).take_front(axes), place.strides)) {
      length /= size;
      if (size > 1 && stride != length)
        return;
    }
    if (bytes > machine.l2Bytes &&
        bytes / place.buffer->elements * length <= machine.l2Bytes / 8) {
      streams.try_emplace(place.buffer, Stream{length, rowsAhead});
      longest = std::max(longest, elementsOfRow(tensor));
    }
  };
  int64_t most = -1;
  for (const Group &group : groups) {
    int64_t ops = 0;
    auto count = [&](Operation *op) {
      op->walk([&](Operation *inner) {
        ops += isElementary(inner) ? elementaryOps : 1;
      });
    };
    for (auto [tensor, shared] : findSources(group.root, program, count))
      if (shared >= axes)
        add(tensor, 1);
    add(group.root->getResult(0), 0);
    ops *= elementsOfRow(group.root->getResult(0));
    if (ops > most)
      std::tie(most, busiest) = std::pair(ops, &group);
  }
  // Light work has nothing to hide the waiting behind, and one turn of a
  // scatter or a running sum is a whole line.
  if (most < leastOps * longest || busiest->scan ||
      stageOf(busiest->root) == stage::scatterAdd)
    busiest = nullptr;
}

void RowFetcher::emit(KernelBuilder &builder, const Group &group,
                      const Index &row, const Index &turn,
                      int64_t turns) const {
  if (&group != busiest)
    return;
  for (auto [buffer, stream] : streams) {
    int64_t line = 64 * buffer->elements / buffer->bytes();
    int64_t lines = ceilDiv(ceilDiv(stream.rowLength, line), turns);
    Index start = (row + stream.rowsAhead) * stream.rowLength;
    builder.loop(0, lines, 1, [&](const Index &i) {
      builder.prefetch(builder.memory(buffer),
                       start + (turn * lines + i) * line, true);
    });
  }
}

} // namespace hc
