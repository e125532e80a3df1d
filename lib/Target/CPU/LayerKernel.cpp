// The kernel of a layer:
//
//   for each block of rows:
//     stage the data: gather, transform, add planes
//     for each block of columns:
//       for each chunk of the depth: products
//       for each row: transform back, evaluate the epilogue, store
//
// With several chunks, each is staged just before its products. When threads
// divide the columns, the staging is a launch of its own.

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
        blocking(blocking), program(program),
        scalar(Element::of(layer.data[0]).scalar),
        products(layer, shape, blocking,
                 program.addBuffer(
                     group.weightsAtLoad && !group.atLoad ? Space::Packed
                                                          : Space::Arena,
                     scalar, blocking.weightBytes / shape.elementBytes)),
        channels(products.chunkSizes.back()),
        dataLanes(
            std::min(machine.vectorBytes / shape.elementBytes, channels)) {}

  void emit() {
    emitPacking(products, program, group.weightsAtLoad);
    if (blocking.byColumns && !shape.inPlace)
      emitStaging();
    emitMain();
  }

private:
  Index pointOf(const Indices &index) const {
    return flatten(products.pointOf(index), products.pointCounts);
  }

  void finish(KernelBuilder &builder, int64_t grain, double flops = 0) {
    builder.finish(program, entryOf(program, group.atLoad), grain,
                   layerOf(layer.products), flops);
  }

  /// Puts vectors `first` up to `end` of a chunk of `row` in row `place` of
  /// `slab`.
  void stageRow(Evaluator &evaluator, const Slab &slab,
                const Products::Block &block, const Index &row,
                const Index &place, const Index &first, const Index &end) {
    KernelBuilder &builder = evaluator.builder;
    builder.lanes = dataLanes;
    // The last axis goes first, since its inputs are neighbours in memory.
    Chain chain(llvm::reverse(layer.dataChain));
    ValueRange transformed =
        (chain.empty() ? layer.dataWindow : layer.dataChain.back().op)
            .getResults();
    auto source = [&](const Indices &index, const Index &) {
      return evaluator.evaluate(layer.dataWindow.getResults(), index);
    };
    Indices start = products.chunkStart(builder, block.chunk);
    builder.loops(
        ArrayRef(products.chunkSizes).drop_back(), [&](Indices digits) {
          digits.emplace_back();
          auto sink = [&](const Indices &index, const Index &,
                          ValueRange values) {
            Index depth = flatten(digits, products.chunkSizes) + index.back() -
                          start.back();
            evaluator.bind(transformed, index, values);
            for (auto [plane, value] :
                 llvm::enumerate(evaluator.evaluate(layer.data, index)))
              builder.store(
                  value, slab.memory,
                  slab.address(pointOf(index), int64_t(plane), place) + depth);
          };
          Indices index = products.operandIndex(row, block.group, {});
          for (auto [from, digit] : llvm::zip(start, digits))
            index.push_back(from + digit);
          emitChain(
              builder, chain,
              {index, index.size() - 1, channels, first, end, source, sink});
        });
  }

  Slab dataSlab(int64_t tiles) const {
    return {shape.dataPlanes, tiles * blocking.tileRows, products.chunkDepth(),
            shape.elementBytes};
  }

  /// The block's part of the data that all threads share.
  Slab sharedSlab(KernelBuilder &builder, const Products::Block &block) {
    Slab slab = dataSlab(blocking.rowTiles);
    int64_t size = slab.size(shape.points());
    if (!sharedData)
      sharedData = program.addBuffer(Space::Arena, scalar,
                                     shape.groups * blocking.chunks * size);
    slab.memory = builder.memory(sharedData);
    slab.base = (block.group * blocking.chunks + block.chunk) * size +
                block.tile * (blocking.tileRows * slab.rowStride);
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
    Ints sizes = {shape.groups, blocking.chunks, shape.rows,
                  ceilDiv(vectors, step)};
    KernelBuilder builder(scalar.getContext(),
                          ShapedType::getNumElements(sizes));
    Evaluator evaluator(builder, program, nullptr);
    builder.loop(builder.begin, builder.end, 1, [&](const Index &unit) {
      Indices at = builder.split(unit, sizes);
      Products::Block all{.group = at[0], .chunk = at[1]};
      stageRow(evaluator, sharedSlab(builder, all), all, at[2], at[2],
               at[3] * step, builder.min(at[3] * step + step, vectors));
    });
    finish(builder, builder.worthwhileGrain());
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

  /// Takes the block through every chunk, and cuts its columns into blocks.
  void emitBlock(Evaluator &evaluator, Products::Block block) {
    KernelBuilder &builder = evaluator.builder;
    Slab results = inScratch(
        builder,
        {shape.resultPlanes, blocking.blockTiles * blocking.tileRows,
         blocking.blockPanels * products.panelWidth(), shape.elementBytes});
    Finisher finisher{products, group, program, evaluator, results};
    std::optional<Slab> data;
    auto stage = [&] {
      data = inScratch(builder, dataSlab(blocking.blockTiles));
      products.forEachRow(builder, block, 1,
                          [&](const Index &row, const Index &place) {
                            stageRow(evaluator, *data, block, row, place, 0,
                                     ceilDiv(channels, dataLanes));
                          });
    };
    // Several chunks and several blocks of columns never come together with
    // staging, which would then be repeated.
    bool stages = !blocking.byColumns && !shape.inPlace;
    if (stages && blocking.chunks == 1)
      stage();
    forEachRun(
        builder, block.panel, block.panel + block.panels, blocking.panels,
        blocking.blockPanels, [&](const Index &panel, const Index &panels) {
          block.panel = panel;
          block.panels = panels;
          builder.loop(0, blocking.chunks, 1, [&](const Index &chunk) {
            block.chunk = chunk;
            if (stages && blocking.chunks > 1)
              stage();
            else if (!stages && !shape.inPlace)
              data = sharedSlab(builder, block);
            products.emit(evaluator, block, data ? &*data : nullptr, results,
                          [&](const Index &row, const Index &panel) {
                            finisher.prefetch(row, panel, block.group);
                          });
          });
          finisher.emit(block);
        });
  }

  /// A unit is a tile of rows in a group, or else a panel in a block of rows.
  void emitMain() {
    bool byColumns = blocking.byColumns;
    int64_t inner = byColumns ? blocking.panels : blocking.rowTiles;
    int64_t ownGroups = blocking.groupsInside ? shape.groups : 1;
    int64_t outer =
        shape.groups / ownGroups *
        (byColumns ? ceilDiv(blocking.rowTiles, blocking.blockTiles) : 1);
    int64_t grain = byColumns ? blocking.blockPanels : blocking.blockTiles;
    KernelBuilder builder(scalar.getContext(), outer * inner);
    Evaluator evaluator(builder, program, group.root);
    builder.loop(
        builder.divide(builder.begin, inner),
        builder.divide(builder.end - 1, inner) + 1, 1,
        [&](const Index &number) {
          Index from = builder.max(builder.begin - number * inner, 0);
          Index to = builder.min(builder.end - number * inner, inner);
          if (!byColumns)
            return forEachRun(
                builder, from, to, inner, grain,
                [&](const Index &tile, const Index &tiles) {
                  builder.loop(0, ownGroups, 1, [&](const Index &own) {
                    emitBlock(evaluator,
                              {number + own, tile, tiles, 0, blocking.panels});
                  });
                });
          Indices at =
              builder.split(number, {shape.groups, outer / shape.groups});
          Index tile = at[1] * blocking.blockTiles;
          Index tiles =
              builder.min(Index(blocking.rowTiles) - tile, blocking.blockTiles);
          emitBlock(evaluator, {at[0], tile, tiles, from, to - from});
        });
    // A range of several short blocks saves trips to the scheduler.
    double flops = 2 * shape.multiplications();
    grain *=
        int64_t(std::ceil(2e5 * double(outer * inner) / double(grain) / flops));
    finish(builder, grain, flops);
  }

  Group &group;
  Contraction &layer;
  ContractionShape shape;
  const Blocking &blocking;
  Program &program;
  Type scalar;
  Products products;
  /// The input channels of a chunk, and of a vector.
  int64_t channels, dataLanes;
  Buffer *sharedData = nullptr;
};

} // namespace

void emitLayer(Group &group, const Blocking &blocking, const Machine &machine,
               Program &program) {
  LayerEmitter(group, blocking, machine, program).emit();
}

} // namespace hc
