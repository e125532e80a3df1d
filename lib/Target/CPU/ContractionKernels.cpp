// The kernels of a layer. One packs the weights. The main one is
//
//   for each block of rows:
//     stage the block's data: gather, transform, add planes
//     for each block of columns:
//       products
//       for each row: transform back, evaluate the epilogue, store
//
// When threads divide the columns, the staging is a launch of its own.

#include "lib/Target/CPU/Kernels.h"

namespace hc {

/// Strides are odd numbers of cache lines, so that the rows and planes which a
/// loop touches together fall in different sets of the cache.
Slab::Slab(int64_t planes, int64_t rows, int64_t columns, int64_t elementBytes)
    : planes(planes) {
  int64_t line = 64 / elementBytes;
  rowStride = columns <= line ? int64_t(std::bit_ceil(uint64_t(columns)))
                              : roundUp(columns, line);
  if (rowStride % (16 * line) == 0)
    rowStride += line;
  planeStride = (ceilDiv(rows * rowStride, line) | 1) * line;
}

namespace {

/// The vectors of channels in one unit of a staging launch.
constexpr int64_t stagingVectors = 8;

class LayerEmitter {
public:
  LayerEmitter(Group &group, const Blocking &blocking, const Machine &machine,
               Program &program)
      : group(group), layer(*group.layer), shape(layer.shape()),
        blocking(blocking), machine(machine), program(program),
        scalar(Element::of(layer.data[0]).scalar),
        products{layer, shape, blocking,
                 program.addBuffer(
                     group.weightsAtLoad && !group.atLoad ? Space::Packed
                                                          : Space::Arena,
                     scalar, blocking.weightBytes / shape.elementBytes)},
        channels(shape.depths.back()),
        dataLanes(std::min(machine.vectorBytes / shape.elementBytes, channels)),
        columnLanes(std::min(blocking.lanes, shape.columns)),
        pieces(shape.depths.begin(), shape.depths.end() - 1) {
    for (const TransformShape &transform : shape.transforms) {
      pointCounts.push_back(transform.points);
      slotCounts.push_back(transform.slots);
    }
  }

  void emit() {
    emitPacking();
    if (blocking.byColumns && !shape.inPlace)
      emitStaging();
    emitMain();
  }

private:
  ArrayRef<Index> pointOf(const Indices &index) const {
    return ArrayRef(index).slice(2, pointCounts.size());
  }

  Indices operandIndex(const Index &first, const Index &groupIndex,
                       const Indices &piece) const {
    Indices index = {first, groupIndex};
    index.resize(2 + pointCounts.size());
    index.append(piece);
    index.emplace_back();
    return index;
  }

  Index depthOf(const Indices &index) const {
    return flatten(ArrayRef(index).take_back(shape.depths.size()),
                   shape.depths);
  }

  void finish(KernelBuilder &builder, bool atLoad, int64_t grain,
              double flops = 0) {
    builder.finish(program, entryOf(program, atLoad), grain,
                   layerOf(layer.products), flops);
  }

  void emitPacking() {
    Chain chain = layer.weightChain;
    for (auto [transform, slots] : llvm::zip(chain, slotCounts))
      transform.matrix = transform.matrix.top(int(slots));
    Ints counts = products.chunkCounts(),
         sizes(shape.depths.begin(), shape.depths.end());
    for (auto [size, count] : llvm::zip(sizes, counts))
      size /= count;
    Ints unitSizes = {shape.groups, blocking.panels, blocking.chunks};

    KernelBuilder builder(scalar.getContext(),
                          ShapedType::getNumElements(unitSizes));
    Evaluator evaluator(builder, program, nullptr);
    builder.lanes = columnLanes;
    builder.loop(builder.begin, builder.end, 1, [&](const Index &unit) {
      Indices at = builder.split(unit, unitSizes),
              parts = builder.split(at[2], counts);
      Index first = at[1] * blocking.tileVectors;
      builder.loops(sizes, [&](const Indices &inner) {
        Indices index = operandIndex(0, at[0], Indices(pieces.size()));
        for (auto [i, part, size, digit] :
             llvm::zip(MutableArrayRef(index).take_back(sizes.size()), parts,
                       sizes, inner))
          i = part * size + digit;
        auto source = [&](const Indices &from, const Index &) {
          return evaluator.evaluate(layer.weightWindow.getResults(), from);
        };
        auto sink = [&](const Indices &to, const Index &vector,
                        ValueRange planes) {
          Index address =
              products.panelAddress(at[0], flatten(pointOf(to), slotCounts),
                                    at[2], at[1]) +
              flatten(inner, sizes) * products.panelWidth() +
              (vector - first) * blocking.lanes;
          for (auto [plane, value] : llvm::enumerate(planes))
            builder.store(
                fillLanes(builder, value), builder.memory(products.weights),
                address.spread() + int64_t(plane) * products.planeSize());
        };
        emitChain(builder, chain,
                  {index, 0, shape.columns, first, first + blocking.tileVectors,
                   source, sink});
      });
    });
    finish(builder, group.weightsAtLoad, builder.worthwhileGrain());
  }

  /// The products use whole vectors even where there are fewer columns.
  Value fillLanes(KernelBuilder &builder, Value value) const {
    if (columnLanes == blocking.lanes)
      return value;
    return builder.shuffle(value, value, blocking.lanes,
                           [&](int64_t lane) { return lane % columnLanes; });
  }

  /// Puts vectors `first` up to `end` of `row` in row `place` of `slab`.
  void stageRow(Evaluator &evaluator, const Slab &slab, const Index &groupIndex,
                const Index &row, const Index &place, const Index &first,
                const Index &end) {
    KernelBuilder &builder = evaluator.builder;
    builder.lanes = dataLanes;
    // The last axis goes first, since its inputs are neighbours in memory.
    Chain chain(llvm::reverse(layer.dataChain));
    ValueRange transformed =
        (chain.empty() ? layer.dataWindow : layer.dataChain.back().op)
            .getResults();
    auto source = [&](const Indices &from, const Index &) {
      return evaluator.evaluate(layer.dataWindow.getResults(), from);
    };
    auto sink = [&](const Indices &to, const Index &, ValueRange values) {
      evaluator.bind(transformed, to, values);
      for (auto [plane, value] :
           llvm::enumerate(evaluator.evaluate(layer.data, to)))
        builder.store(value, slab.memory,
                      slab.address(flatten(pointOf(to), pointCounts),
                                   int64_t(plane), place) +
                          depthOf(to));
    };
    builder.loops(pieces, [&](const Indices &piece) {
      Indices index = operandIndex(row, groupIndex, piece);
      emitChain(builder, chain,
                {index, index.size() - 1, channels, first, end, source, sink});
    });
  }

  Slab dataSlab(int64_t tiles) const {
    return {shape.dataPlanes, tiles * blocking.tileRows, shape.depth(),
            shape.elementBytes};
  }

  /// One group's part of the data that all threads share.
  Slab sharedSlab(KernelBuilder &builder, const Index &groupIndex) {
    Slab slab = dataSlab(blocking.rowTiles);
    int64_t size = slab.size(shape.points());
    if (!sharedData)
      sharedData = program.addBuffer(Space::Arena, scalar, shape.groups * size);
    slab.memory = builder.memory(sharedData);
    slab.base = groupIndex * size;
    return slab;
  }

  Slab inScratch(KernelBuilder &builder, Slab slab) const {
    slab.base = builder.reserveScratch(scalar, slab.size(shape.points()));
    slab.memory = builder.scratch();
    return slab;
  }

  void emitStaging() {
    int64_t vectors = ceilDiv(channels, dataLanes),
            step = std::min(vectors, stagingVectors);
    Ints sizes = {shape.groups, shape.rows, ceilDiv(vectors, step)};
    KernelBuilder builder(scalar.getContext(),
                          ShapedType::getNumElements(sizes));
    Evaluator evaluator(builder, program, nullptr);
    builder.loop(builder.begin, builder.end, 1, [&](const Index &unit) {
      Indices at = builder.split(unit, sizes);
      stageRow(evaluator, sharedSlab(builder, at[0]), at[0], at[1], at[1],
               at[2] * step, builder.min(at[2] * step + step, vectors));
    });
    finish(builder, group.atLoad, builder.worthwhileGrain());
  }

  void forEachRow(KernelBuilder &builder, const Products::Block &block,
                  function_ref<void(const Index &, const Index &)> body) const {
    Index first = block.tile * blocking.tileRows;
    Index count = builder.min(block.rowTiles * blocking.tileRows,
                              Index(shape.rows) - first);
    builder.loop(0, count, 1, [&](const Index &place) {
      body(builder.assume(first + place, 0, shape.rows - 1), place);
    });
  }

  void finishRow(Evaluator &evaluator, const Products::Block &block,
                 const Slab &results, const Index &row, const Index &place) {
    KernelBuilder &builder = evaluator.builder;
    builder.lanes = columnLanes;
    Index first = block.panel * blocking.tileVectors;
    Index end = builder.min(first + block.panels * blocking.tileVectors,
                            blocking.vectors);
    auto source = [&](const Indices &from, const Index &vector) {
      Values planes;
      for (int64_t plane = 0; plane < results.planes; ++plane)
        planes.push_back(builder.load(
            results.memory,
            results.address(flatten(pointOf(from), pointCounts), plane, place)
                    .spread() +
                (vector - first) * blocking.lanes));
      return planes;
    };
    auto sink = [&](const Indices &tile, const Index &, ValueRange planes) {
      Indices index =
          *evaluator.apply(layer.scatter.getIndexingMapsArray().back(), tile);
      Value inside;
      for (auto [i, size] : llvm::drop_begin(
               llvm::zip(index, shapeOf(layer.finish.getResult(0))), 2))
        inside = builder.both(inside, builder.isWithin(i, 0, size));
      builder.when(inside, [&] {
        evaluator.bind(layer.finish.getInputs(), index, planes);
        evaluator.storeRoot(index);
      });
    };
    Indices index = operandIndex(row, block.group, {});
    emitChain(
        builder, layer.resultChain,
        {index, index.size() - 1, shape.columns, first, end, source, sink});
  }

  void emitBlock(Evaluator &evaluator, const Products::Block &block,
                 const Slab *data) {
    KernelBuilder &builder = evaluator.builder;
    Slab results = inScratch(
        builder,
        {shape.resultPlanes, blocking.blockTiles * blocking.tileRows,
         blocking.blockPanels * products.panelWidth(), shape.elementBytes});
    products.emit(evaluator, block, data, results,
                  blocking.weightBytes > machine.l2Bytes / 8);
    forEachRow(builder, block, [&](const Index &row, const Index &place) {
      finishRow(evaluator, block, results, row, place);
    });
  }

  /// Cuts `from` up to `to`, which lie within `size`, into runs of `step`.
  static void
  forEachRun(KernelBuilder &builder, const Index &from, const Index &to,
             int64_t size, int64_t step,
             function_ref<void(const Index &, const Index &)> body) {
    builder.loop(from, to, step, [&](const Index &start) {
      bool even = from.isConstant() && to.isConstant() && size % step == 0;
      body(builder.assume(start, 0, size - 1),
           even ? step
                : builder.assume(builder.min(to - start, step), 1, step));
    });
  }

  void emitRows(Evaluator &evaluator, Products::Block block) {
    KernelBuilder &builder = evaluator.builder;
    std::optional<Slab> data;
    if (!shape.inPlace) {
      data = inScratch(builder, dataSlab(blocking.blockTiles));
      forEachRow(builder, block, [&](const Index &row, const Index &place) {
        stageRow(evaluator, *data, block.group, row, place, 0,
                 ceilDiv(channels, dataLanes));
      });
    }
    forEachRun(builder, 0, blocking.panels, blocking.panels,
               blocking.blockPanels,
               [&](const Index &panel, const Index &count) {
                 block.panel = panel;
                 block.panels = count;
                 emitBlock(evaluator, block, data ? &*data : nullptr);
               });
  }

  void emitColumns(Evaluator &evaluator, const Index &outer, const Index &panel,
                   const Index &panels) {
    KernelBuilder &builder = evaluator.builder;
    Indices at = builder.split(
        outer, {shape.groups, ceilDiv(blocking.rowTiles, blocking.blockTiles)});
    Index tile = at[1] * blocking.blockTiles;
    std::optional<Slab> data;
    if (!shape.inPlace) {
      data = sharedSlab(builder, at[0]);
      data->base = data->base + tile * blocking.tileRows * data->rowStride;
    }
    emitBlock(
        evaluator,
        {at[0], tile,
         builder.min(Index(blocking.rowTiles) - tile, blocking.blockTiles),
         panel, panels},
        data ? &*data : nullptr);
  }

  /// A unit is a tile of rows in a group, or else a panel in a block of rows.
  void emitMain() {
    bool byColumns = blocking.byColumns;
    int64_t inner = byColumns ? blocking.panels : blocking.rowTiles;
    int64_t outer =
        shape.groups *
        (byColumns ? ceilDiv(blocking.rowTiles, blocking.blockTiles) : 1);
    int64_t grain = byColumns ? blocking.blockPanels : blocking.blockTiles;
    KernelBuilder builder(scalar.getContext(), outer * inner);
    Evaluator evaluator(builder, program, group.root);
    builder.loop(builder.divide(builder.begin, inner),
                 builder.divide(builder.end - 1, inner) + 1, 1,
                 [&](const Index &number) {
                   Index from = builder.max(builder.begin - number * inner, 0);
                   Index to = builder.min(builder.end - number * inner, inner);
                   forEachRun(builder, from, to, inner, grain,
                              [&](const Index &start, const Index &count) {
                                if (byColumns)
                                  emitColumns(evaluator, number, start, count);
                                else
                                  emitRows(evaluator, {number, start, count});
                              });
                 });
    // A range of several short blocks saves trips to the scheduler.
    double flops = 2 * shape.multiplications();
    grain *=
        int64_t(std::ceil(2e5 * double(outer * inner) / double(grain) / flops));
    finish(builder, group.atLoad, grain, flops);
  }

  Group &group;
  Contraction &layer;
  ContractionShape shape;
  const Blocking &blocking;
  const Machine &machine;
  Program &program;
  Type scalar;
  Products products;
  int64_t channels, dataLanes, columnLanes;
  Ints pieces, pointCounts, slotCounts;
  Buffer *sharedData = nullptr;
};

} // namespace

void emitLayer(Group &group, const Blocking &blocking, const Machine &machine,
               Program &program) {
  LayerEmitter(group, blocking, machine, program).emit();
}

} // namespace hc
