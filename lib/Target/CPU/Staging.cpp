// Gathers and transforms a layer's data, in vectors of its channels. Those are
// the last axis of the depth, or for a filter's gradient the rows.

#include "lib/Target/CPU/Kernels.h"

namespace hc {

/// The vectors of channels in one unit of a staging launch.
static constexpr int64_t stagingVectors = 8;

Stager::Stager(const Products &products, const Machine &machine)
    : p(products),
      channels(p.shape.alongRows ? p.shape.rows : p.chunkSizes.back()),
      lanes(std::min(machine.vectorBytes / p.shape.elementBytes, channels)) {}

Slab Stager::slabFor(int64_t rows) const {
  const ContractionShape &shape = p.shape;
  if (!shape.alongRows)
    return {shape.dataPlanes, rows, p.chunkDepth(), shape.elementBytes};
  // Whole vectors may reach past both ends of a block.
  if (rows < channels)
    rows += 2 * lanes;
  Slab slab(shape.dataPlanes, p.chunkDepth(), rows, shape.elementBytes);
  std::swap(slab.rowStride, slab.columnStride);
  return slab;
}

void Stager::stageLine(Evaluator &evaluator, const Slab &slab,
                       const Products::Block &block, const Index &origin,
                       const Index &row, Indices digits, const Index &first,
                       const Index &end) const {
  KernelBuilder &builder = evaluator.builder;
  Contraction &layer = p.layer;
  builder.lanes = lanes;
  // The last axis goes first, since its inputs are neighbours in memory.
  Chain chain(llvm::reverse(layer.dataChain));
  ValueRange transformed =
      (chain.empty() ? layer.dataWindow : layer.dataChain.back().op)
          .getResults();
  Indices start = p.chunkStart(builder, block.chunk);
  digits.resize(start.size());
  Indices line = p.operandIndex(row, block.group, {});
  for (auto [from, digit] : llvm::zip(start, digits))
    line.push_back(from + digit);

  auto source = [&](const Indices &index, const Index &) {
    return evaluator.evaluate(layer.dataWindow.getResults(), index);
  };
  auto sink = [&](const Indices &index, const Index &, ValueRange values) {
    Index depth = flatten(digits, p.chunkSizes) + index.back() - line.back();
    Index point = flatten(p.pointOf(index), p.pointCounts);
    evaluator.bind(transformed, index, values);
    for (auto [plane, value] :
         llvm::enumerate(evaluator.evaluate(layer.data, index)))
      builder.store(value, slab.memory,
                    (slab.address(point, int64_t(plane), index[0] - origin) +
                     depth * slab.columnStride)
                        .recombined());
  };
  emitChain(builder, chain,
            {line, p.shape.alongRows ? 0 : line.size() - 1, channels, first,
             end, source, sink});
}

Slab Stager::stageBlock(Evaluator &evaluator,
                        const Products::Block &block) const {
  KernelBuilder &builder = evaluator.builder;
  Slab slab = slabFor(p.blocking.blockTiles * p.blocking.tileRows);
  slab.base = builder.reserveScratch(Element::of(p.layer.data[0]).scalar,
                                     slab.size(p.shape.points()));
  slab.memory = builder.scratch();
  Index firstRow = block.tile * p.blocking.tileRows;
  if (!p.shape.alongRows) {
    p.forEachRow(builder, block, 1, [&](const Index &row, const Index &place) {
      builder.loops(ArrayRef(p.chunkSizes).drop_back(),
                    [&](const Indices &digits) {
                      stageLine(evaluator, slab, block, row - place, row,
                                digits, 0, ceilDiv(channels, lanes));
                    });
    });
    return slab;
  }
  Index first = builder.divide(firstRow, lanes);
  Index end =
      builder.divide(firstRow + p.rowCount(builder, block) + lanes - 1, lanes);
  Index origin = builder.vectorStart(first, lanes, channels);
  builder.loops(p.chunkSizes, [&](const Indices &digits) {
    stageLine(evaluator, slab, block, origin, 0, digits, first, end);
  });
  slab.base = slab.base + firstRow - origin;
  return slab;
}

Slab Stager::sharedSlab(KernelBuilder &builder,
                        const Products::Block &block) const {
  Slab slab = slabFor(p.blocking.rowTiles * p.blocking.tileRows);
  slab.memory = builder.memory(shared);
  slab.base = (block.group * p.blocking.chunks + block.chunk) *
                  slab.size(p.shape.points()) +
              block.tile * (p.blocking.tileRows * slab.rowStride);
  return slab;
}

void Stager::emitLaunch(Program &program, bool atLoad) {
  const ContractionShape &shape = p.shape;
  Type scalar = Element::of(p.layer.data[0]).scalar;
  shared =
      program.addBuffer(Space::Arena, scalar,
                        shape.groups * p.blocking.chunks *
                            slabFor(p.blocking.rowTiles * p.blocking.tileRows)
                                .size(shape.points()));
  int64_t vectors = ceilDiv(channels, lanes),
          step = std::min(vectors, stagingVectors);
  Ints sizes = {shape.groups, p.blocking.chunks,
                shape.alongRows ? 1 : shape.rows};
  sizes.append(p.chunkSizes.begin(), p.chunkSizes.end() - !shape.alongRows);
  sizes.push_back(ceilDiv(vectors, step));
  KernelBuilder builder(scalar.getContext(), ShapedType::getNumElements(sizes));
  Evaluator evaluator(builder, program, nullptr);
  builder.loop(builder.begin, builder.end, 1, [&](const Index &unit) {
    Indices at = builder.split(unit, sizes);
    Products::Block all{.group = at[0], .chunk = at[1]};
    Index first = at.pop_back_val() * step;
    stageLine(evaluator, sharedSlab(builder, all), all, 0, at[2],
              Indices(llvm::drop_begin(at, 3)), first,
              builder.min(first + step, vectors));
  });
  builder.finish(program, program.entry(atLoad), builder.worthwhileGrain(),
                 layerOf(p.layer.products));
}

} // namespace hc
