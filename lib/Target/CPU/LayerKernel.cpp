// The kernel of a layer:
//
//   for each block of rows:
//     stage the data: gather, transform, add planes
//     for each block of columns:
//       for each chunk of the depth: products
//       for each row: transform back, evaluate the epilogue, store
//
// With several chunks, each is staged just before its products. When threads
// divide the columns, the staging is a launch of its own. So is the packing of
// the weights, unless each block packs its own just before its products.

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

class LayerEmitter {
public:
  LayerEmitter(Group &group, const ContractionShape &shape,
               const Blocking &blocking, const Machine &machine,
               Program &program)
      : group(group), layer(*group.layer), shape(shape), blocking(blocking),
        program(program), scalar(Element::of(layer.data[0]).scalar),
        products(layer, shape, blocking), stager(products, machine) {}

  void emit() {
    if (!blocking.ownWeights)
      weights = emitPacking(products, program,
                            group.weightsAtLoad && !group.atLoad ? Space::Packed
                                                                 : Space::Arena,
                            group.weightsAtLoad);
    if (blocking.byColumns && !shape.inPlace)
      stager.emitLaunch(program, group.atLoad);
    emitMain();
  }

private:
  Panels findWeights(Evaluator &evaluator, const Products::Block &block) {
    KernelBuilder &builder = evaluator.builder;
    if (weights)
      return products.sharedPanels(builder, weights, block);
    int64_t stride = products.slotStride(blocking.blockPanels);
    Index base = builder.reserveScratch(scalar, shape.slots() * stride);
    Panels panels{builder.scratch(), base - block.panel * products.panelSize(),
                  stride, products.panelSize()};
    packWeights(products, evaluator, program, block, panels);
    return panels;
  }

  /// Fetches what comes after the products: the weights that are packed next,
  /// and after a filter's last chunk the state that its epilogue updates.
  void fetchAhead(Finisher &finisher, const Products::Block &block,
                  const Turn &turn) {
    KernelBuilder &builder = finisher.evaluator.builder;
    Index left = block.chunk + 1 - blocking.chunks;
    if (blocking.ownWeights &&
        (blocking.chunks > 1 || blocking.blockPanels < blocking.panels)) {
      Products::Block next = block;
      next.chunk = builder.assume(builder.ifNegative(left, block.chunk + 1, 0),
                                  0, blocking.chunks - 1);
      next.panel =
          builder.ifNegative(left, block.panel, block.panel + block.panels);
      rehearsePacking(products, finisher.evaluator, program, next, turn);
    }
    if (layer.columnAxis() == 0)
      builder.when(builder.isWithin(left, 0, 1),
                   [&] { finisher.rehearse(block, turn); });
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
    Slab results(shape.resultPlanes, blocking.blockTiles * blocking.tileRows,
                 blocking.blockPanels * products.panelWidth(),
                 shape.elementBytes);
    results.base = builder.reserveScratch(scalar, results.size(shape.points()));
    results.memory = builder.scratch();
    Finisher finisher{{group, evaluator}, products, program, results};
    std::optional<Slab> data;
    // Several chunks and several blocks of columns never come together with
    // staging, which would then be repeated.
    bool stages = !blocking.byColumns && !shape.inPlace;
    if (stages && blocking.chunks == 1)
      data = stager.stageBlock(evaluator, block);
    forEachRun(
        builder, block.panel, block.panel + block.panels, blocking.panels,
        blocking.blockPanels, [&](const Index &panel, const Index &panels) {
          block.panel = panel;
          block.panels = panels;
          builder.loop(0, blocking.chunks, 1, [&](const Index &chunk) {
            block.chunk = chunk;
            if (stages && blocking.chunks > 1)
              data = stager.stageBlock(evaluator, block);
            else if (!stages && !shape.inPlace)
              data = stager.sharedSlab(builder, block);
            products.emit(
                evaluator, block, data ? &*data : nullptr,
                findWeights(evaluator, block), results,
                [&](const Index &row, const Index &panel) {
                  finisher.prefetch(row, panel, block.group);
                },
                [&](const Turn &turn) { fetchAhead(finisher, block, turn); });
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
    builder.finish(program, program.entry(group.atLoad), grain,
                   layerOf(layer.products), flops);
  }

  Group &group;
  Contraction &layer;
  const ContractionShape &shape;
  const Blocking &blocking;
  Program &program;
  Type scalar;
  Products products;
  Stager stager;
  /// The packed weights, unless blocks have their own.
  Buffer *weights = nullptr;
};

} // namespace

void emitLayer(Group &group, const ContractionShape &shape,
               const Blocking &blocking, const Machine &machine,
               Program &program) {
  LayerEmitter(group, shape, blocking, machine, program).emit();
}

} // namespace hc
