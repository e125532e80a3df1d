// A kernel that evaluates its root at every index, a vector at a time:
//
//   for unit in begin..end:        the outer axes in memory order, flattened
//     for the inner axes:          the last of them in vectors
//       store(evaluate(index))
//
// On a GPU all axes are outer ones, so neighbouring threads have neighbouring
// vectors.
//
// If the operands are contiguous along another axis than the results, the body
// evaluates squares of vectors along that axis and transposes them. If the root
// has a reduction, the body reduces several neighbours at once, which share
// loads or cache lines. Where the terms are contiguous, they fill the vectors
// instead. A pass of a Fourier transform takes an element of each piece at
// once, and a scatter takes a whole line.

#include "lib/Codegen/Evaluator.h"
#include "lib/Codegen/Target.h"
#include "lib/Conversion/Stages.h"
#include "lib/Schedule/Axis.h"

#include <numeric>

namespace hc {
namespace {

/// Inner loops stop growing at this many iterations.
constexpr int64_t maxUnitIterations = 1024;
/// The squares in a run, which is long enough for the hardware to prefetch.
constexpr int64_t transpositionRun = 48;
/// A warp then has eight squares along one axis and four along the other.
constexpr int64_t gpuTranspositionRun = 8;

class PointwiseKernel {
public:
  PointwiseKernel(const Group &group, const Machine &machine, Program &program)
      : group(group), machine(machine), program(program), root(group.root),
        shape(shapeOf(root->getResult(0))), steps(shape.size(), 1) {
    orderAxes();
    if (stageOf(root) == stage::scatterAdd)
      chooseLines();
    else if (!group.radix && reducesContiguousTerms(root, program))
      reductionLanes = machine.vectorBytes / elementBytes();
    else if (!order.empty())
      chooseVectors();
    chooseLoops();
  }

  void emit() {
    KernelBuilder builder(root->getContext(), units, machine.blockThreads);
    Evaluator evaluator(builder, program, root);
    builder.lanes = lanes;
    evaluator.reductionLanes = reductionLanes;
    builder.forEachUnit([&](const Index &unit) {
      Indices digits = builder.split(unit, ArrayRef(counts).take_front(outer));
      builder.loops(
          ArrayRef(counts).drop_front(outer), [&](const Indices &inner) {
            Indices index(shape.size());
            for (auto [axis, count, digit] : llvm::zip(
                     order, counts, llvm::concat<const Index>(digits, inner)))
              index[axis] = index[axis] * count + digit;
            for (auto [i, step, size] : llvm::zip(index, steps, shape))
              i = builder.vectorStart(i, step, size);
            for (int64_t piece = 0; piece < pieces; ++piece) {
              emitBody(evaluator, index);
              if (pieces > 1)
                index[group.passAxis] =
                    index[group.passAxis] + shape[group.passAxis];
            }
          });
    });
    builder.finish(program, program.entry(group.atLoad),
                   builder.worthwhileGrain(), layerOf(root));
  }

private:
  /// Puts the axes in the order of memory, and joins neighbours that every
  /// tensor treats as one, so that short axes still fill vectors.
  void orderAxes() {
    const Placement &place = program.placements.at(root->getResult(0));
    for (auto [axis, size] : llvm::enumerate(shape))
      if (size > 1)
        order.push_back(axis);
    llvm::stable_sort(order, [&](size_t a, size_t b) {
      return place.strides[a] > place.strides[b];
    });
    // The components of an interleaved result are unrolled.
    if (order.size() > 1 && order.back() + 1 == shape.size() &&
        shape.back() == 2 && place.buffer->space == Space::Output &&
        (!group.radix || group.passAxis != order.back())) {
      parts = 2;
      order.pop_back();
    }
    cheapest = cheapestAxis(root, program);
    for (size_t i = 0; i + 1 < order.size();) {
      size_t slow = order[i], fast = order[i + 1];
      if (!areOneAxis(root, slow, fast, program)) {
        ++i;
        continue;
      }
      shape[fast] *= std::exchange(shape[slow], 1);
      order.erase(order.begin() + i);
      cheapest = cheapest == slow ? fast : cheapest;
    }
  }

  int64_t elementBytes() const {
    return Element::of(root->getResult(0)).scalar.isF64() ? 8 : 4;
  }

  /// Vectors do not overlap here, since a line is added to in place.
  void chooseLines() {
    shape[markedAxis(root)] = 1;
    if (order.empty())
      return;
    laneAxis = storeAxis = order.back();
    if (cast<linalg::GenericOp>(root)
            .getIndexingMapsArray()[root->getNumResults()]
            .isFunctionOfDim(laneAxis))
      return;
    lanes = machine.vectorBytes / elementBytes();
    while (shape[laneAxis] % lanes)
      --lanes;
    steps[laneAxis] = lanes;
  }

  void chooseVectors() {
    int64_t width = machine.vectorBytes / elementBytes();
    storeAxis = order.back();
    laneAxis = cheapest.value_or(storeAxis);
    // Pieces of one element each are the rows of the squares.
    bool squaresArePieces = group.radix == shape[storeAxis] &&
                            group.passAxis == storeAxis &&
                            laneAxis != storeAxis && shape[laneAxis] >= 4 &&
                            group.radix * parts >= 4 && width >= 4;
    if (group.radix && !squaresArePieces)
      shape[group.passAxis] /= pieces = group.radix;
    lanes = int64_t(std::bit_floor(uint64_t(
        std::min({width, shape[laneAxis], shape[storeAxis] * parts}))));
    if (laneAxis != storeAxis && lanes >= 4) {
      steps[laneAxis] = lanes;
      steps[storeAxis] = lanes / parts;
      // Whole cache lines, where the axis is long enough.
      if (shape[storeAxis] * parts >= 2 * lanes && lanes * elementBytes() < 64)
        steps[storeAxis] *= 2;
      if (squaresArePieces)
        steps[storeAxis] = group.radix;
      return;
    }
    laneAxis = storeAxis;
    lanes = steps[laneAxis] = std::min(width, shape[laneAxis]);
    if (!group.reduction || group.radix || parts == 2)
      return;
    int64_t most = std::max<int64_t>(
        machine.registers * 3 / 8 / group.reduction->getNumResults(), 1);
    neighbourAxis = group.window ? shape.size() - 1 : laneAxis;
    int64_t size = shape[neighbourAxis];
    if (neighbourAxis != laneAxis)
      neighbours = ceilDiv(size, ceilDiv(size, most));
    else if (size % lanes == 0 && !machine.blockThreads)
      neighbours = std::gcd(
          size / lanes,
          int64_t(std::bit_floor(uint64_t(std::min<int64_t>(most, 4)))));
    steps[neighbourAxis] *= neighbours;
  }

  void chooseLoops() {
    for (size_t axis : order)
      counts.push_back(ceilDiv(shape[axis], steps[axis]));
    if (laneAxis != storeAxis)
      blockTransposition();
    outer = counts.size();
    int64_t iterations = 1;
    units = ShapedType::getNumElements(counts);
    while (outer && !machine.blockThreads &&
           (iterations *= counts[outer - 1]) <= maxUnitIterations &&
           units / counts[outer - 1] >=
               std::min<int64_t>(8 * machine.threads, iterations / 8))
      units /= counts[--outer];
  }

  /// Both sides are walked in runs of pixels, for all of the channels.
  void blockTransposition() {
    size_t along = std::max(laneAxis, storeAxis);
    size_t across = laneAxis + storeAxis - along;
    int64_t total = ceilDiv(shape[along], steps[along]);
    int64_t run =
        ceilDiv(total, ceilDiv(total, machine.blockThreads ? gpuTranspositionRun
                                                           : transpositionRun));
    llvm::erase(order, along);
    llvm::erase(order, across);
    counts = llvm::to_vector_of<int64_t>(
        llvm::map_range(order, [&](size_t axis) { return shape[axis]; }));
    order.append({along, across, along});
    counts.append(
        {ceilDiv(total, run), ceilDiv(shape[across], steps[across]), run});
  }

  void emitBody(Evaluator &evaluator, Indices index) {
    if (lanes > 1)
      index[laneAxis].lane = 1;
    if (stageOf(root) == stage::scatterAdd)
      return evaluator.storeScatteredLine(index);
    if (lanes == 1 && neighbours == 1) {
      for (int64_t part = 0; part < parts; ++part) {
        if (parts == 2)
          index.back() = part;
        evaluator.storeRoot(index);
      }
      return;
    }
    if (laneAxis != storeAxis) {
      for (int64_t done = 0; done < steps[storeAxis]; done += lanes / parts) {
        Indices square = index;
        square[storeAxis] = square[storeAxis] +
                            std::min(done, steps[storeAxis] - lanes / parts);
        emitShuffled(evaluator, square);
      }
      return;
    }
    if (parts == 2)
      return emitShuffled(evaluator, index);
    std::vector<Indices> indices(neighbours, index);
    for (auto [i, neighbour] : llvm::enumerate(indices))
      neighbour[neighbourAxis] =
          neighbour[neighbourAxis] +
          int64_t(i) * (steps[neighbourAxis] / neighbours);
    if (neighbours > 1)
      evaluator.reduceTogether(group.reduction, indices);
    for (const Indices &neighbour : indices)
      evaluator.storeRoot(neighbour);
  }

  /// Evaluates vectors that must be transposed or interleaved to be stored.
  void emitShuffled(Evaluator &evaluator, const Indices &index) {
    KernelBuilder &builder = evaluator.builder;
    SmallVector<Values> vectors(root->getNumResults());
    for (int64_t i = 0; i < (laneAxis == storeAxis ? parts : lanes); ++i) {
      Indices at = index;
      at[storeAxis] = at[storeAxis] + i / parts;
      if (parts == 2)
        at.back() = i % parts;
      for (auto [list, value] :
           llvm::zip(vectors, evaluator.evaluate(root->getResults(), at)))
        list.push_back(value);
    }
    for (auto [result, list] : llvm::zip(root->getResults(), vectors)) {
      if (laneAxis == storeAxis)
        list = {builder.shuffle(list[0], list[1], 2 * lanes, [&](int64_t i) {
          return i / 2 + i % 2 * lanes;
        })};
      else
        builder.transpose(list);
      const Placement &place = program.placements.at(result);
      Index address = evaluator.address(result, index);
      for (auto [lane, value] : llvm::enumerate(list)) {
        Index run = address.atLane(int64_t(lane));
        // If the planes lie side by side, even the innermost axis has gaps.
        run.lane = place.strides[storeAxis] / parts;
        builder.store(value, builder.memory(place.buffer), run);
      }
    }
  }

  const Group &group;
  const Machine &machine;
  Program &program;
  Operation *root;
  /// A joined axis has the size of both, and its slower neighbour has size 1.
  Ints shape;
  /// How many elements of each axis one iteration covers.
  Ints steps;
  /// The axis of each loop, outermost first, and its iterations.
  SmallVector<size_t> order;
  Ints counts;
  std::optional<size_t> cheapest;
  size_t outer = 0, laneAxis = 0, storeAxis = 0, neighbourAxis = 0;
  int64_t units = 1, lanes = 1, parts = 1, neighbours = 1, pieces = 1;
  int64_t reductionLanes = 0;
};

} // namespace

void emitPointwise(const Group &group, const Machine &machine,
                   Program &program) {
  PointwiseKernel(group, machine, program).emit();
}

} // namespace hc
