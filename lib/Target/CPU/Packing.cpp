// The kernel that transforms a layer's weights and lays them out in panels. A
// unit is one panel of one chunk, for all slots.

#include "lib/Target/CPU/Kernels.h"

#include "llvm/Support/SaveAndRestore.h"

namespace hc {

void emitPacking(const Products &p, Program &program, bool atLoad) {
  const Blocking &blocking = p.blocking;
  Chain chain = p.layer.weightChain;
  for (auto [transform, slots] : llvm::zip(chain, p.slotCounts))
    transform.matrix = transform.matrix.top(int(slots));
  Ints unitSizes = {p.shape.groups, blocking.chunks, blocking.panels};
  KernelBuilder builder(p.layer.products.getContext(),
                        ShapedType::getNumElements(unitSizes));
  Evaluator evaluator(builder, program, nullptr);
  builder.lanes = std::min(blocking.lanes, p.shape.columns);

  auto source = [&](const Indices &index, const Index &) {
    return evaluator.evaluate(p.layer.weightWindow.getResults(), index);
  };
  builder.loop(builder.begin, builder.end, 1, [&](const Index &unit) {
    Indices at = builder.split(unit, unitSizes);
    const Index &group = at[0], &chunk = at[1], &panel = at[2];
    Index first = panel * blocking.tileVectors;
    builder.loops(p.chunkSizes, [&](const Indices &digits) {
      auto sink = [&](const Indices &index, const Index &vector,
                      ValueRange planes) {
        Index address =
            p.panelAddress(group, chunk,
                           flatten(p.pointOf(index), p.slotCounts), panel) +
            flatten(digits, p.chunkSizes) * p.panelWidth() +
            (vector - first) * blocking.lanes;
        // The products use whole vectors even where there are fewer columns.
        llvm::SaveAndRestore narrow(builder.lanes);
        for (auto [plane, value] :
             llvm::enumerate(builder.resize(planes, blocking.lanes)))
          builder.store(value, builder.memory(p.weights),
                        address.spread() + int64_t(plane) * p.planeSize());
      };
      Indices depth = p.chunkStart(builder, chunk);
      for (auto [i, digit] : llvm::zip(depth, digits))
        i = i + digit;
      emitChain(builder, chain,
                {p.operandIndex(0, group, depth), 0, p.shape.columns, first,
                 first + blocking.tileVectors, source, sink});
    });
  });
  builder.finish(program, entryOf(program, atLoad), builder.worthwhileGrain(),
                 layerOf(p.layer.products));
}

} // namespace hc
