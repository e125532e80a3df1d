// Transforms a layer's weights and lays them out in panels.

#include "lib/Codegen/Contiguity.h"
#include "lib/Target/CPU/Kernels.h"

#include "llvm/Support/SaveAndRestore.h"

namespace hc {
namespace {

class Packer {
public:
  Packer(const Products &p, Evaluator &evaluator, const Products::Block &block,
         const Panels &panels)
      : p(p), evaluator(evaluator), builder(evaluator.builder), block(block),
        panels(panels), chain(p.layer.weightChain),
        window(p.layer.weightWindow.getResults()),
        start(p.chunkStart(builder, block.chunk)),
        first(block.panel * p.blocking.tileVectors),
        end(first + block.panels * p.blocking.tileVectors) {
    for (auto [transform, slots] : llvm::zip(chain, p.slotCounts))
      transform.matrix = transform.matrix.top(int(slots));
    builder.lanes = std::min(p.blocking.lanes, p.shape.columns);
  }

  void pack() {
    builder.loops(p.chunkSizes, [&](const Indices &digits) {
      transform(digits, first, end, [&](const Indices &index, const Index &) {
        return evaluator.evaluate(window, index);
      });
    });
  }

  /// For weights that are contiguous along the depth: squares of them are
  /// transposed into a temporary, from which the transforms read.
  void packTransposed() {
    int64_t lanes = builder.lanes, channels = p.chunkSizes.back();
    ArrayRef<int64_t> taps = shapeOf(window[0]).slice(2, chain.size());
    int64_t planes = p.shape.weightPlanes,
            line = ShapedType::getNumElements(taps) * planes * lanes;
    int64_t temporary =
        builder.reserveScratch(Element::of(window[0]).scalar, lanes * line);
    auto address = [&](const Index &channel, ArrayRef<Index> tap,
                       int64_t plane) {
      return (channel * line + (flatten(tap, taps) * planes + plane) * lanes +
              temporary)
          .spread();
    };
    Ints runs = p.chunkSizes;
    runs.back() = ceilDiv(channels, lanes);
    builder.loops(runs, [&](Indices digits) {
      digits.back() = builder.vectorStart(digits.back(), lanes, channels);
      builder.loop(first, end, 1, [&](const Index &vector) {
        Index column = builder.vectorStart(vector, lanes, p.shape.columns);
        builder.loops(taps, [&](const Indices &tap) {
          Indices index = locate(digits);
          llvm::copy(tap, index.begin() + 2);
          index.back().lane = 1;
          for (auto [plane, tensor] : llvm::enumerate(window)) {
            Values square;
            for (int64_t i = 0; i < lanes; ++i) {
              index[0] = column + i;
              square.append(evaluator.evaluate(tensor, index));
            }
            builder.transpose(square);
            for (auto [i, value] : llvm::enumerate(square))
              builder.store(value, builder.scratch(),
                            address(int64_t(i), tap, int64_t(plane)));
          }
        });
        builder.loop(0, lanes, 1, [&](const Index &channel) {
          Indices own = digits;
          own.back() = own.back() + channel;
          transform(own, vector, vector + 1,
                    [&](const Indices &index, const Index &) {
                      Values values;
                      for (int64_t plane = 0; plane < planes; ++plane)
                        values.push_back(builder.load(
                            builder.scratch(),
                            address(channel, p.pointOf(index), plane)));
                      return values;
                    });
        });
      });
    });
  }

  void rehearse(const Turn &turn, bool transposed) {
    int64_t lanes = builder.lanes, channels = p.chunkSizes.back(),
            vectors = p.blocking.blockPanels * p.blocking.tileVectors;
    Ints sizes = p.chunkSizes;
    if (transposed)
      sizes.back() = ceilDiv(channels, lanes);
    sizes.insert(transposed ? sizes.end() : sizes.begin(),
                 transposed ? vectors * lanes : vectors);
    turn.share(builder, sizes, [&](Indices digits) {
      Index column = transposed ? first * lanes + digits.pop_back_val()
                                : (first + digits[0]) * lanes;
      if (transposed)
        digits.back() = builder.vectorStart(digits.back(), lanes, channels);
      else
        digits.erase(digits.begin());
      Indices index = locate(digits);
      index[0] = builder.min(column, p.shape.columns - 1);
      builder.lanes = 1;
      ArrayRef<int64_t> taps = shapeOf(window[0]).slice(2, chain.size());
      for (int64_t tap = 0; tap < ShapedType::getNumElements(taps); ++tap) {
        llvm::copy(builder.split(tap, taps), index.begin() + 2);
        evaluator.evaluate(window, index);
      }
    });
  }

private:
  Indices locate(const Indices &digits) const {
    Indices depth = start;
    for (auto [i, digit] : llvm::zip(depth, digits))
      i = i + digit;
    return p.operandIndex(0, block.group, depth);
  }

  void transform(const Indices &digits, const Index &from, const Index &to,
                 function_ref<Values(const Indices &, const Index &)> source) {
    auto sink = [&](const Indices &index, const Index &vector,
                    ValueRange planes) {
      Index panel = builder.divide(vector, p.blocking.tileVectors);
      Index address =
          panels.address(flatten(p.pointOf(index), p.slotCounts), panel) +
          flatten(digits, p.chunkSizes) * p.panelWidth() +
          (vector - panel * p.blocking.tileVectors) * p.blocking.lanes;
      // The products use whole vectors even where there are fewer columns.
      llvm::SaveAndRestore narrow(builder.lanes);
      for (auto [plane, value] :
           llvm::enumerate(builder.resize(planes, p.blocking.lanes)))
        builder.store(value, panels.memory,
                      address.spread() + int64_t(plane) * p.planeSize());
    };
    emitChain(builder, chain,
              {locate(digits), 0, p.shape.columns, from, to, source, sink});
  }

  const Products &p;
  Evaluator &evaluator;
  KernelBuilder &builder;
  const Products::Block &block;
  const Panels &panels;
  Chain chain;
  ValueRange window;
  Indices start;
  /// The block's vectors of columns.
  Index first, end;
};

bool needsTransposing(const Products &p, const Program &program) {
  int64_t lanes = p.blocking.lanes;
  Operation *window = p.layer.weightWindow;
  return lanes >= 4 &&
         std::min(p.shape.columns, p.chunkSizes.back()) >= lanes &&
         cheapestAxis(window, program) ==
             shapeOf(window->getResult(0)).size() - 1;
}

} // namespace

void packWeights(const Products &p, Evaluator &evaluator,
                 const Program &program, const Products::Block &block,
                 const Panels &panels) {
  Packer packer(p, evaluator, block, panels);
  if (needsTransposing(p, program))
    packer.packTransposed();
  else
    packer.pack();
}

void rehearsePacking(const Products &p, Evaluator &evaluator,
                     const Program &program, const Products::Block &block,
                     const Turn &turn) {
  evaluator.rehearse([&] {
    Packer(p, evaluator, block, {})
        .rehearse(turn, needsTransposing(p, program));
  });
}

// A unit is one panel of one chunk, for all slots.
Buffer *emitPacking(const Products &p, Program &program, Space space,
                    bool atLoad) {
  Ints sizes = {p.shape.groups, p.blocking.chunks, p.blocking.panels};
  Buffer *buffer = program.addBuffer(
      space, Element::of(p.layer.weights[0]).scalar,
      sizes[0] * sizes[1] * p.shape.slots() * p.slotStride(sizes[2]));
  KernelBuilder builder(p.layer.products.getContext(),
                        ShapedType::getNumElements(sizes));
  Evaluator evaluator(builder, program, nullptr);
  builder.loop(builder.begin, builder.end, 1, [&](const Index &unit) {
    Indices at = builder.split(unit, sizes);
    Products::Block block{
        .group = at[0], .panel = at[2], .panels = 1, .chunk = at[1]};
    packWeights(p, evaluator, program, block,
                p.sharedPanels(builder, buffer, block));
  });
  builder.finish(program, program.entry(atLoad), builder.worthwhileGrain(),
                 layerOf(p.layer.products));
  return program.entry(atLoad).launches.back().packs = buffer;
}

} // namespace hc
