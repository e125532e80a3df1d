// The end of a layer's kernel:
//
//   for each row, and vector of channels:
//     transform back; evaluate the root from the results; store
//
// For the caller's layout, rows go in runs that make squares to transpose.

#include "lib/Target/CPU/Kernels.h"

namespace hc {

Index Finisher::endVector(const Products::Block &block) {
  return evaluator.builder.min((block.panel + block.panels) *
                                   p.blocking.tileVectors,
                               p.blocking.vectors);
}

Values Finisher::load(const Products::Block &block, const Index &point,
                      const Index &place, const Index &vector) {
  Index column =
      (vector - block.panel * p.blocking.tileVectors) * p.blocking.lanes;
  Values planes;
  for (int64_t plane = 0; plane < results.planes; ++plane)
    planes.push_back(evaluator.builder.load(
        results.memory,
        results.address(point, plane, place).spread() + column));
  return planes;
}

void Finisher::emitRow(const Products::Block &block, const Index &row,
                       const Index &place, const Index &first,
                       const Index &end) {
  auto source = [&](const Indices &tile, const Index &vector) {
    return load(block, flatten(p.pointOf(tile), p.pointCounts), place, vector);
  };
  auto sink = [&](const Indices &tile, const Index &, ValueRange planes) {
    finishCell(tile, planes);
  };
  Indices index = p.operandIndex(row, block.group, Index());
  emitChain(evaluator.builder, p.layer.resultChain,
            {index, index.size() - 1, p.shape.columns, first, end, source, sink,
             group.pool});
}

void Finisher::rehearse(const Products::Block &block, const Turn &turn) {
  KernelBuilder &builder = evaluator.builder;
  Ints cells;
  for (const TransformShape &transform : p.shape.transforms)
    cells.push_back(transform.outputs);
  Ints sizes = {p.blocking.blockPanels * p.blocking.tileVectors,
                p.blocking.blockTiles * p.blocking.tileRows};
  // The last axis of a tile is unrolled.
  int64_t line = cells.empty() ? 1 : cells.pop_back_val();
  sizes.append(cells);
  builder.lanes = 1;
  evaluator.rehearse([&] {
    turn.share(builder, sizes, [&](const Indices &at) {
      Index vector = block.panel * p.blocking.tileVectors + at[0];
      Indices tile = p.operandIndex(
          builder.min(block.tile * p.blocking.tileRows + at[1],
                      p.shape.rows - 1),
          block.group,
          builder.min(vector * p.blocking.lanes, p.shape.columns - 1));
      std::copy(at.begin() + 2, at.end(), tile.begin() + 2);
      Value zero = builder.constant(Element::of(p.layer.results[0]).scalar, 0);
      for (int64_t i = 0; i < line; ++i) {
        if (!p.pointCounts.empty())
          tile[tile.size() - 2] = i;
        finishCell(tile, Values(results.planes, zero));
      }
    });
  });
}

void Finisher::emitTransposed(const Products::Block &block, const Index &row,
                              const Index &place) {
  KernelBuilder &builder = evaluator.builder;
  Value root = group.root.getResult(0);
  builder.loop(
      block.panel * p.blocking.tileVectors, endVector(block), 1,
      [&](const Index &vector) {
        Index column =
            builder.vectorStart(vector, builder.lanes, p.shape.columns)
                .spread();
        Values square;
        for (int64_t i = 0; int64_t(square.size()) < builder.lanes; ++i) {
          Indices index = locate({row + i, block.group, column});
          evaluator.bind(p.layer.finish.getInputs(), index,
                         load(block, 0, place + i, vector));
          for (const Indices &part : inRoot(index))
            square.push_back(evaluator.evaluate(root, part)[0]);
        }
        builder.transpose(square);
        Index address = evaluator.address(
            root, inRoot(locate({row, block.group, column}))[0]);
        for (auto [lane, value] : llvm::enumerate(square))
          builder.store(value,
                        builder.memory(program.placements.at(root).buffer),
                        address.atLane(int64_t(lane)).spread());
      });
}

void Finisher::emit(const Products::Block &block) {
  KernelBuilder &builder = evaluator.builder;
  builder.lanes = std::min(p.blocking.lanes, p.shape.columns);
  Index first = block.panel * p.blocking.tileVectors, end = endVector(block);
  auto emitRows = [&](const Index &from, const Index &to) {
    p.forEachRow(builder, block, 1, [&](const Index &row, const Index &place) {
      emitRow(block, row, place, from, to);
    });
  };
  // In a filter, the rows of one vector are neighbours in memory.
  if (p.layer.columnAxis() == 0)
    return builder.loop(first, end, 1, [&](const Index &vector) {
      emitRows(vector, vector + 1);
    });
  if (!group.transposes)
    return emitRows(first, end);

  ArrayRef<int64_t> shape = shapeOf(p.layer.finish.getResult(0));
  int64_t pixels = p.shape.rows / shape[0];
  int64_t run = builder.lanes / int64_t(inRoot(Indices(shape.size())).size());
  Index count = p.rowCount(builder, block);
  p.forEachRow(
      builder, block, run, [&](const Index &start, const Index &position) {
        // The last run steps back. One that is too short, or that has pixels of
        // two samples, is stored element by element.
        Index place = builder.max(builder.min(position, count - run), 0);
        Index row =
            builder.assume(start - position + place, 0, p.shape.rows - 1);
        Value whole =
            builder.both(builder.isWithin(count, run, maxElements),
                         builder.isWithin(builder.remainder(row, pixels), 0,
                                          pixels - run + 1));
        builder.branch(
            whole,
            [&] {
              emitTransposed(block, row, place);
              return Values();
            },
            [&] {
              builder.loop(0, builder.min(count, run), 1, [&](const Index &i) {
                emitRow(block, builder.assume(row + i, 0, p.shape.rows - 1),
                        place + i, first, end);
              });
              return Values();
            });
      });
}

void Finisher::prefetch(const Index &row, const Index &panel,
                        const Index &groupIndex) {
  // Only a direct layer's tile has its results together in memory.
  if (!p.pointCounts.empty() || p.layer.columnAxis() != 1)
    return;
  KernelBuilder &builder = evaluator.builder;
  int64_t line = 64 / p.shape.elementBytes, rows = p.blocking.tileRows,
          columns = p.panelWidth();
  Indices first = locate({row, groupIndex, panel * columns});
  for (Value root : group.root.getResults()) {
    const Placement &placement = program.placements.at(root);
    // Smaller results are in the cache, unless they are a slice of the
    // caller's.
    if (placement.buffer->bytes() < (group.transposes ? 1 << 20 : 8 << 20))
      return;
    Index corner = evaluator.address(root, inRoot(first)[0]);
    int64_t columnStride = placement.strides[1];
    int64_t rowStride =
        placement.strides[first.size() > 2 ? first.size() - 1 : 0];
    // Going back from the end of a run finds the lines that are new to it.
    for (int64_t r = rows - 1; r >= 0;
         r -= std::max<int64_t>(line / rowStride, 1))
      for (int64_t c = columns - 1; c >= 0;
           c -= std::max<int64_t>(line / columnStride, 1))
        builder.prefetch(builder.memory(placement.buffer),
                         corner + r * rowStride + c * columnStride, true);
  }
}

} // namespace hc
