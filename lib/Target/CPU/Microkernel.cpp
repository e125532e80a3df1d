// The products of a block, over one chunk of the depth:
//
//   for each point, panel, and tile of rows:
//     for each product, or all at once:
//       for k in the chunk:  sums[row][vector] += data[row][k] *
//       weight[k][vector]
//     results[point][row][vector] (+)= combine(sums)
//
// The sums stay in registers, and what is added to them is the body of the
// `products` generic. Meanwhile the next panel is prefetched, a little in each
// step, so that weights stream from memory while the multipliers work.

#include "lib/Target/CPU/Kernels.h"

#include "llvm/Support/SaveAndRestore.h"

namespace hc {
namespace {

/// The depth is unrolled to about this many multiply-adds, or twice as many if
/// that removes a loop.
constexpr int64_t unrolledMultiplies = 54;
constexpr int64_t cacheLineBytes = 64;

/// The products that one loop over the depth computes.
struct Pass {
  /// The ops of the body that add a product to an accumulator.
  SmallVector<Operation *> additions;
  SmallVector<unsigned> accumulators;
};

SmallVector<Pass> findPasses(Contraction &layer, bool joint) {
  SmallVector<Pass> passes(joint);
  for (unsigned accumulator : llvm::seq(layer.products.getNumResults())) {
    SmallVector<Operation *> additions = layer.additionsTo(accumulator);
    if (joint) {
      passes[0].additions.append(additions);
      passes[0].accumulators.push_back(accumulator);
      continue;
    }
    for (Operation *op : additions)
      passes.push_back({{op}, {accumulator}});
  }
  return passes;
}

/// One register tile, over one chunk of the depth.
class Tile {
public:
  Tile(const Products &products, Evaluator &evaluator)
      : p(products), evaluator(evaluator), builder(evaluator.builder),
        rows(p.blocking.tileRows), vectors(p.blocking.tileVectors) {}

  /// The index of the first row's data, at the start of the chunk.
  Indices origin;
  /// The address of the first row's staged data in plane 0, if it is staged.
  const Slab *slab = nullptr;
  Index staged;
  Value packed;
  Index panel;
  /// Where this tile's share of the prefetching starts, and the elements by
  /// which each step advances it. With none there is no prefetching.
  Index ahead;
  int64_t prefetchStep = 0;

  /// Hands over accumulators, for each row and vector, as they are finished.
  void
  multiply(ArrayRef<Pass> passes, function_ref<void(int64_t)> beforePass,
           function_ref<void(ArrayRef<Values>, ArrayRef<unsigned>)> finished) {
    Type scalar = Element::of(p.layer.data[0]).scalar;
    SmallVector<Values> sums(
        rows * vectors,
        Values(p.shape.accumulators, builder.constant(scalar, 0)));
    Ints sizes = slab ? Ints{p.chunkDepth()} : p.chunkSizes;
    for (const Pass &pass : passes) {
      beforePass(&pass - passes.begin());
      Values live;
      for (const Values &cell : sums)
        for (unsigned i : pass.accumulators)
          live.push_back(cell[i]);
      live = nest(pass, sizes, {}, live);
      const Value *next = live.begin();
      for (Values &cell : sums)
        for (unsigned i : pass.accumulators)
          cell[i] = *next++;
      ahead = ahead + p.chunkDepth() * prefetchStep;
      if (&pass == &passes.back() ||
          (&pass)[1].accumulators != pass.accumulators)
        finished(sums, pass.accumulators);
    }
  }

private:
  /// Goes through the axes of `sizes` that `digits` has not fixed yet.
  Values nest(const Pass &pass, ArrayRef<int64_t> sizes, Indices digits,
              ValueRange sums, bool unrolled = false) {
    if (digits.size() == sizes.size())
      return step(pass, digits, flatten(digits, sizes), sums);
    int64_t size = sizes[digits.size()];
    int64_t inner =
        ShapedType::getNumElements(sizes.drop_front(digits.size() + 1));
    int64_t multiplies =
        inner * rows * vectors * int64_t(pass.additions.size());
    bool straight = inner == 1 || multiplies <= 2 * unrolledMultiplies;
    auto run = [&](const Index &from, int64_t count, ValueRange given) {
      if (straight && !unrolled && count) {
        Indices start = digits;
        start.push_back(from);
        start.resize(sizes.size());
        prefetch(flatten(start, sizes), count * inner);
      }
      Values partial = given;
      for (int64_t i = 0; i < count; ++i) {
        Indices longer = digits;
        longer.push_back(from + i);
        partial = nest(pass, sizes, longer, partial, straight);
      }
      return partial;
    };
    if (size * multiplies <= 2 * unrolledMultiplies)
      return run(0, size, sums);
    int64_t count = std::bit_floor(
        uint64_t(std::clamp<int64_t>(unrolledMultiplies / multiplies, 1, 8)));
    int64_t whole = size / count * count;
    Values partial = builder.loop(
        0, whole, count, sums,
        [&](const Index &i, ValueRange given) { return run(i, count, given); });
    return run(whole, size - whole, partial);
  }

  void prefetch(const Index &k, int64_t steps) {
    int64_t line = cacheLineBytes / p.shape.elementBytes;
    for (int64_t offset = 0; offset < steps * prefetchStep; offset += line)
      builder.prefetch(packed, ahead + k * prefetchStep + offset);
  }

  Value loadData(int64_t plane, int64_t row, const Indices &digits,
                 const Index &k) {
    if (slab)
      return builder.load(slab->memory, staged + slab->planeStride * plane +
                                            slab->rowStride * row +
                                            k * slab->columnStride);
    Indices index = origin;
    index[0] = index[0] + row;
    // The last tile repeats the last row where it has too few.
    index[0] = builder.min(index[0], p.shape.rows - 1);
    for (auto [start, digit] :
         llvm::zip(MutableArrayRef(index).take_back(digits.size()), digits))
      start = start + digit;
    return evaluator.evaluate(p.layer.data[plane], index)[0];
  }

  Values step(const Pass &pass, const Indices &digits, const Index &k,
              ValueRange sums) {
    int64_t dataPlanes = p.shape.dataPlanes,
            inputs = dataPlanes + p.shape.weightPlanes;
    auto isOtherProduct = [&](Operation *op) {
      return op->getOperand(1).getDefiningOp<arith::MulFOp>() &&
             !llvm::is_contained(pass.additions, op);
    };
    Values next, weights(vectors * p.shape.weightPlanes);
    builder.scoped([&] {
      for (int64_t row = 0; row < rows; ++row) {
        Values data(dataPlanes);
        for (int64_t vector = 0; vector < vectors; ++vector) {
          auto argument = [&](unsigned i) {
            if (i >= inputs)
              return sums[next.size() +
                          (pass.accumulators.size() > 1 ? i - inputs : 0)];
            if (i < dataPlanes)
              return data[i] ? data[i] : data[i] = loadData(i, row, digits, k);
            Value &weight = weights[(i - dataPlanes) * vectors + vector];
            Index address = panel + (i - dataPlanes) * p.planeSize() +
                            k * p.panelWidth() + vector * builder.lanes;
            return weight ? weight
                          : weight = builder.load(packed, address.spread());
          };
          next.append(evaluator.evaluateBody(
              p.layer.products, pass.accumulators, argument, isOtherProduct));
        }
      }
    });
    return next;
  }

  const Products &p;
  Evaluator &evaluator;
  KernelBuilder &builder;
  int64_t rows, vectors;
};

/// Stores the combined sums, or adds them to those of the earlier chunks.
void storeResults(const Products &p, Evaluator &evaluator,
                  ArrayRef<Values> sums, ArrayRef<unsigned> finished,
                  const Slab &results, const Index &corner,
                  const Index &chunk) {
  KernelBuilder &builder = evaluator.builder;
  auto all = llvm::to_vector(llvm::seq<unsigned>(results.planes));
  if (p.layer.combine && finished.back() + 1 < p.shape.accumulators)
    return;
  auto store = [&](bool add) {
    for (auto [cell, accumulators] : llvm::enumerate(sums)) {
      Values planes = accumulators;
      if (p.layer.combine)
        planes = evaluator.evaluateBody(
            p.layer.combine, all, [&](unsigned i) { return accumulators[i]; });
      auto [row, vector] = std::div(int64_t(cell), p.blocking.tileVectors);
      for (unsigned plane : p.layer.combine ? ArrayRef(all) : finished) {
        Index address = corner.spread() + results.planeStride * int64_t(plane) +
                        row * results.rowStride + vector * builder.lanes;
        Value earlier = add ? builder.load(results.memory, address) : Value();
        builder.store(builder.addScaled(earlier, 1, planes[plane]),
                      results.memory, address);
      }
    }
    return Values();
  };
  builder.branch(
      builder.isWithin(chunk, 0, 1), [&] { return store(false); },
      [&] { return store(true); });
}

} // namespace

Products::Products(Contraction &layer, const ContractionShape &shape,
                   const Blocking &blocking)
    : layer(layer), shape(shape), blocking(blocking) {
  for (const TransformShape &transform : shape.transforms) {
    pointCounts.push_back(transform.points);
    slotCounts.push_back(transform.slots);
  }
  for (int64_t rest = blocking.chunks; int64_t size : shape.depths) {
    chunkCounts.push_back(std::min(size, rest));
    chunkSizes.push_back(size / chunkCounts.back());
    rest /= chunkCounts.back();
  }
}

Indices Products::chunkStart(KernelBuilder &builder, const Index &chunk) const {
  Indices start = builder.split(chunk, chunkCounts);
  for (auto [i, size] : llvm::zip(start, chunkSizes))
    i = i * size;
  return start;
}

void Products::forEachRow(
    KernelBuilder &builder, const Block &block, int64_t step,
    function_ref<void(const Index &, const Index &)> body) const {
  builder.loop(0, rowCount(builder, block), step, [&](const Index &place) {
    body(builder.assume(block.tile * blocking.tileRows + place, 0,
                        shape.rows - 1),
         place);
  });
}

/// Packing writes to all slots at once, which had better be in different sets
/// of the cache.
int64_t Products::slotStride(int64_t panels) const {
  int64_t line = cacheLineBytes / shape.elementBytes,
          size = panels * panelSize();
  return shape.slots() > 1 ? (ceilDiv(size, line) | 1) * line : size;
}

Panels Products::sharedPanels(KernelBuilder &builder, Buffer *buffer,
                              const Block &block) const {
  int64_t stride = slotStride(blocking.panels);
  return {builder.memory(buffer),
          (block.group * blocking.chunks + block.chunk) *
              (shape.slots() * stride),
          stride, panelSize()};
}

void Products::emit(
    Evaluator &evaluator, const Block &block, const Slab *data,
    const Panels &weights, const Slab &results,
    function_ref<void(const Index &row, const Index &panel)> beforeTile,
    function_ref<void(const Turn &)> beforeTurn) const {
  KernelBuilder &builder = evaluator.builder;
  builder.lanes = blocking.lanes;
  SmallVector<Pass> passes = findPasses(layer, blocking.joint);
  auto passCount = int64_t(passes.size());
  int64_t prefetchStep = blocking.prefetch
                             ? ceilDiv(shape.weightPlanes * panelWidth(),
                                       blocking.blockTiles * passCount)
                             : 0;

  builder.loops(pointCounts, [&](const Indices &points) {
    Indices slots;
    for (auto [point, count] : llvm::zip(points, slotCounts))
      slots.push_back(builder.min(point, count - 1));
    Index point = flatten(points, pointCounts),
          slot = flatten(slots, slotCounts);
    builder.loop(0, block.panels, 1, [&](const Index &panel) {
      Index address = weights.address(slot, block.panel + panel);
      Index skipped = builder.ifNegative(panel + 1 - block.panels, 0,
                                         Index(blocking.panels) - block.panels);
      builder.loop(0, block.rowTiles, 1, [&](const Index &number) {
        Index row = number * blocking.tileRows;
        beforeTile(block.tile * blocking.tileRows + row, block.panel + panel);
        Tile tile(*this, evaluator);
        tile.origin = {block.tile * blocking.tileRows + row, block.group};
        tile.origin.append(chunkStart(builder, block.chunk));
        tile.slab = data;
        if (data)
          tile.staged = data->address(point, 0, row);
        tile.packed = weights.memory;
        tile.panel = address;
        tile.prefetchStep = prefetchStep;
        tile.ahead = address + (skipped + 1) * panelSize() +
                     number * (passCount * chunkDepth() * prefetchStep);
        Index corner = results.address(point, 0, row) + panel * panelWidth();
        Ints turns = {shape.points(), blocking.blockPanels, blocking.blockTiles,
                      passCount};
        auto beforePass = [&](int64_t pass) {
          llvm::SaveAndRestore same(builder.lanes);
          beforeTurn({flatten({point, panel, number, pass}, turns),
                      ShapedType::getNumElements(turns)});
        };
        tile.multiply(passes, beforePass,
                      [&](ArrayRef<Values> sums, ArrayRef<unsigned> finished) {
                        storeResults(*this, evaluator, sums, finished, results,
                                     corner, block.chunk);
                      });
      });
    });
  });
}

} // namespace hc
