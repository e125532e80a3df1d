#include "lib/Codegen/LoopNest.h"
#include "lib/Codegen/Contiguity.h"
#include "lib/Codegen/Rows.h"
#include "lib/Conversion/Stages.h"
#include "lib/Schedule/Axis.h"
#include "lib/Schedule/Pixels.h"

#include <numeric>

namespace hc {
namespace {

/// Inner loops stop growing at this many iterations.
constexpr int64_t maxUnitIterations = 1024;
/// The squares in a run, which is long enough for the hardware to prefetch.
constexpr int64_t transpositionRun = 48;
/// A warp then has eight squares along one axis and four along the other.
constexpr int64_t gpuTranspositionRun = 8;

/// The most vectors of running sums that go side by side.
constexpr int64_t scanVectors = 16;

} // namespace

Ints vectorStarts(int64_t length, int64_t lanes) {
  Ints starts;
  for (int64_t start = 0; start < length; start += lanes)
    starts.push_back(std::min(start, length - lanes));
  return starts;
}

LoopNest::LoopNest(const Group &group, const Machine &machine,
                   const Program &program)
    : shape(shapeOf(group.root->getResult(0))), steps(shape.size(), 1),
      group(group), machine(machine), program(program), root(group.root) {
  std::fill_n(shape.begin(), group.rowAxes, 1);
  orderAxes();
  if (stageOf(root) == stage::scatterAdd)
    chooseLines();
  else if (group.scan)
    chooseScan();
  else if (!group.radix && reducesContiguousTerms(root, program))
    reductionLanes = width();
  else if (!order.empty())
    chooseVectors();
  chooseLoops();
  streams = shouldStream();
}

/// Streaming saves reading the lines that are about to be overwritten. It is
/// slow on part of a line, and so wherever a vector steps back. Only the x86
/// processors with wide vectors were measured.
bool LoopNest::shouldStream() const {
  Value result = root->getResult(0);
  Buffer *buffer = program.placements.at(result).buffer;
  bool isPlain = !group.radix && !group.reduction && !group.scan &&
                 !group.rowAxes && !places && laneAxis == storeAxis;
  bool isWhole = lanes == width() && !Element::of(result).scalar.isInteger(1) &&
                 (shape[laneAxis] % lanes == 0 ||
                  shape[laneAxis] > maxUnitIterations * lanes);
  if (machine.vectorBytes < 32 || !isPlain || !isWhole ||
      !llvm::is_contained({Space::Arena, Space::Output}, buffer->space))
    return false;
  DenseSet<Buffer *> touched = {buffer};
  for (auto [source, axes] : findSources(root, program))
    touched.insert(program.placements.at(source).buffer);
  int64_t bytes = 0;
  for (Buffer *each : touched)
    bytes += each->bytes() *
             (buffer->space == Space::Output && each->space <= Space::Output
                  ? program.current->signature.slices
                  : 1);
  return buffer->bytes() > machine.l2Bytes / 4 && !machine.keeps(double(bytes));
}

int64_t LoopNest::width() const {
  // Long sums of f32 are stored in f64.
  Value typical =
      group.reduction == root ? root->getOperand(0) : root->getResult(0);
  return machine.vectorBytes / (Element::of(typical).scalar.isF64() ? 8 : 4);
}

/// The outputs that share their inputs, if vectors of pixels go through the
/// group's window. Otherwise 0.
int64_t LoopNest::pixelOutputs() const {
  bool isAlong = group.window && laneAxis == storeAxis &&
                 laneAxis + 1 == shapeOf(group.window->getResult(0)).size();
  return isAlong ? outputsAlongPixels(group.window) : 0;
}

/// Puts the axes in the order of memory, and joins neighbours that every
/// tensor treats as one, so that short axes still fill vectors.
void LoopNest::orderAxes() {
  const Placement &place = program.placements.at(root->getResult(0));
  for (auto [axis, size] : llvm::enumerate(shape))
    if (size > 1)
      order.push_back(axis);
  llvm::stable_sort(order, [&](size_t a, size_t b) {
    return place.strides[a] > place.strides[b];
  });
  // The components of an interleaved result are unrolled.
  if (stageOf(root) != stage::scatterAdd && order.size() > 1 &&
      order.back() + 1 == shape.size() && shape.back() == 2 &&
      place.buffer->space == Space::Output &&
      (!group.radix || group.passAxis != order.back()) &&
      (!group.scan ||
       shapeOf(group.scan->getResult(0)).size() < shape.size())) {
    parts = 2;
    order.pop_back();
  }
  // An operand with one element for each long line is not worth transposing
  // for.
  bool isLong = !order.empty() && shape[order.back()] >= width();
  cheapest = cheapestAxis(root, program,
                          isLong ? typeOf(root->getResult(0)).getNumElements() /
                                       shape[order.back()]
                                 : 0);
  if (cheapest && *cheapest < group.rowAxes)
    cheapest.reset();
  for (size_t i = 0; i + 1 < order.size();) {
    size_t slow = order[i], fast = order[i + 1];
    if (!areOneAxis(root->getResult(0), slow, fast, program, root)) {
      ++i;
      continue;
    }
    shape[fast] *= std::exchange(shape[slow], 1);
    order.erase(order.begin() + i);
    cheapest = cheapest == slow ? fast : cheapest;
  }
}

void LoopNest::chooseLines() {
  size_t axis = markedAxis(root);
  places = std::exchange(shape[axis], 1);
  if (order.empty())
    return;
  laneAxis = storeAxis = order.back();
  if (cast<linalg::GenericOp>(root)
          .getIndexingMapsArray()[root->getNumResults()]
          .isFunctionOfDim(laneAxis))
    return;
  lanes = steps[laneAxis] = std::min(width(), shape[laneAxis]);
  if (machine.blockThreads || laneAxis == axis)
    return;
  // Threads that shared each row would take lines of the cache from each other.
  // So a unit looks at every term, and adds those in its own places. These stay
  // in the cache, if the rows are long enough to pay for the looking.
  steps[laneAxis] = shape[laneAxis];
  int64_t lines = ShapedType::getNumElements(shape) / shape[laneAxis],
          vectors = shape[laneAxis] / width();
  if (!group.rowAxes && vectors >= 2) {
    int64_t bytes =
        places * vectors * machine.vectorBytes * root->getNumResults();
    int64_t runs = roundUp(std::clamp<int64_t>(4 * bytes / machine.l2Bytes, 1,
                                               ceilDiv(vectors, 4)),
                           ceilDiv(machine.threads, lines));
    int64_t size = std::exchange(places, ceilDiv(places, runs));
    shape[axis] = ceilDiv(size, places);
  }
}

void LoopNest::chooseScan() {
  size_t axis = markedAxis(group.scan);
  laneAxis = storeAxis = order.back();
  lanes = std::min(width(), shape[laneAxis]);
  shape[axis] = 1;
  if (laneAxis != axis)
    steps[laneAxis] =
        lanes *
        std::clamp<int64_t>(shape[laneAxis] / lanes / machine.threads, 1,
                            machine.blockThreads
                                ? 1
                                : scanVectors / group.scan->getNumResults());
}

void LoopNest::chooseVectors() {
  int64_t width = this->width();
  storeAxis = order.back();
  laneAxis = cheapest.value_or(storeAxis);
  // Pieces of one element each are the rows of the squares.
  bool squaresArePieces = group.radix == shape[storeAxis] &&
                          group.passAxis == storeAxis &&
                          laneAxis != storeAxis && shape[laneAxis] >= 4 &&
                          group.radix * parts >= 4 && width >= 4;
  if (group.radix && !squaresArePieces)
    shape[group.passAxis] /= pieces = group.radix;
  lanes = int64_t(std::bit_floor(
      uint64_t(std::min({width, shape[laneAxis], shape[storeAxis] * parts}))));
  if (laneAxis != storeAxis && lanes >= 4) {
    steps[laneAxis] = lanes;
    steps[storeAxis] = lanes / parts;
    // Whole cache lines, where the axis is long enough.
    if (shape[storeAxis] * parts >= 2 * lanes &&
        lanes * machine.vectorBytes < 64 * width)
      steps[storeAxis] *= 2;
    if (squaresArePieces)
      steps[storeAxis] = group.radix;
    return;
  }
  laneAxis = storeAxis;

  lanes = steps[laneAxis] = std::min(width, shape[laneAxis]);
  if (group.reduction && !group.radix)
    chooseNeighbours();
}

void LoopNest::chooseNeighbours() {
  int64_t sums = group.reduction->getNumResults();
  int64_t most = std::max<int64_t>(machine.registers * 3 / 8 / sums, 1);
  int64_t size = shape[laneAxis];
  if (int64_t outputs = pixelOutputs()) {
    PixelTile tile = choosePixelTile(outputs, outputs < shape[1], size, lanes,
                                     sums, machine);
    steps[1] = std::min(tile.outputs, shape[1]);
    steps[laneAxis] = std::min(tile.vectors * lanes, size);
    neighbourAxes = {1, laneAxis};
  } else if (parts == 2) {
    return;
  } else if (group.window && laneAxis + 1 < shape.size()) {
    steps.back() = ceilDiv(shape.back(), ceilDiv(shape.back(), most));
    neighbourAxes = {shape.size() - 1};
  } else if (!machine.blockThreads) {
    // Several vectors take whole lines of the cache, and hide the latency of
    // each other's sums. The last run overlaps its neighbour, but in an update
    // in place it must not.
    constexpr int64_t goodRun = 4;
    int64_t count = ceilDiv(size, lanes),
            others = ShapedType::getNumElements(shape) / size;
    int64_t runs = std::max(
        ceilDiv(count, most),
        group.rowAxes ? 1
                      : std::min(ceilDiv(count, goodRun),
                                 ceilDiv(8 * machine.threads, others)));
    int64_t vectors = ceilDiv(count, runs);
    if (program.placements.at(root->getResult(0)).buffer->space ==
        Space::Packed)
      vectors = std::gcd(
          count, int64_t(std::bit_floor(uint64_t(std::min(most, goodRun)))));
    steps[laneAxis] = std::min(vectors * lanes, size);
    neighbourAxes = {laneAxis};
  }
}

/// How many steps an iteration takes in loops of its own.
int64_t LoopNest::termsOfIteration() const {
  linalg::GenericOp op = group.reduction;
  int64_t terms = 1;
  if (op)
    for (auto [size, kind] :
         llvm::zip(op.getStaticLoopRanges(), op.getIteratorTypesArray()))
      terms *= kind == utils::IteratorType::reduction ? size : 1;
  return std::min(terms, maxUnitIterations);
}

void LoopNest::chooseLoops() {
  for (size_t axis : order)
    counts.push_back(ceilDiv(shape[axis], steps[axis]));
  // Lines are added to in place, so the last run grows and overlaps none.
  if (stageOf(root) == stage::scatterAdd && lanes > 1)
    counts.back() = shape[laneAxis] / steps[laneAxis];
  if (laneAxis != storeAxis)
    blockTransposition();
  // A group's outputs are innermost, while their inputs are in the cache.
  if (pixelOutputs() > 1 && shape[1] > 1) {
    int64_t turns = ceilDiv(pixelOutputs(), steps[1]);
    counts[llvm::find(order, 1) - order.begin()] /= turns;
    order.push_back(1);
    counts.push_back(turns);
  }
  outer = counts.size();
  int64_t iterations = 1, terms = termsOfIteration();
  units = ShapedType::getNumElements(counts);
  while (outer && !machine.blockThreads &&
         (iterations *= counts[outer - 1]) <= maxUnitIterations &&
         units / counts[outer - 1] >=
             std::min<int64_t>(8 * machine.threads, iterations * terms / 8))
    units /= counts[--outer];
}

/// Both sides are walked in runs of pixels, for all of the channels.
void LoopNest::blockTransposition() {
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

} // namespace hc
