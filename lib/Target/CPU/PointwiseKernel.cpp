// A kernel that evaluates its root at every index, a vector at a time:
//
//   for unit in begin..end:        the outer axes in memory order, flattened
//     for the inner axes:          the last of them in vectors
//       store(evaluate(index))
//
// If the operands are contiguous along another axis than the results, the body
// evaluates a square of vectors along that axis and transposes it.

#include "lib/Target/CPU/Kernels.h"

namespace hc {
namespace {

/// Inner loops stop growing at this many iterations.
constexpr int64_t maxUnitIterations = 1024;

/// Transposes a square of vectors by exchanging, for each bit, that bit of the
/// row's number with that of the lane's.
void transpose(KernelBuilder &builder, MutableArrayRef<Value> rows) {
  auto size = int64_t(rows.size());
  for (int64_t bit = size / 2; bit; bit /= 2)
    for (int64_t row = 0; row < size; ++row) {
      if (row & bit)
        continue;
      Value a = rows[row], b = rows[row + bit];
      for (int64_t high : {int64_t(0), bit})
        rows[row + high] = builder.shuffle(a, b, size, [&](int64_t lane) {
          return (lane & bit ? size : 0) + (lane & ~bit) + high;
        });
    }
}

class PointwiseKernel {
public:
  PointwiseKernel(const Group &group, const Machine &machine, Program &program)
      : group(group), program(program), root(group.root),
        shape(shapeOf(root->getResult(0))), steps(shape.size(), 1) {
    ArrayRef<int64_t> strides =
        program.placements.at(root->getResult(0)).strides;
    for (auto [axis, size] : llvm::enumerate(shape))
      if (size > 1)
        order.push_back(axis);
    llvm::stable_sort(
        order, [&](size_t a, size_t b) { return strides[a] > strides[b]; });
    if (!order.empty())
      chooseVectors(machine.vectorBytes /
                    (Element::of(root->getResult(0)).scalar.isF64() ? 8 : 4));

    for (size_t axis : order)
      counts.push_back(ceilDiv(shape[axis], steps[axis]));
    outer = counts.size();
    int64_t iterations = 1;
    units = ShapedType::getNumElements(counts);
    while (outer && (iterations *= counts[outer - 1]) <= maxUnitIterations &&
           units / counts[outer - 1] >=
               std::min<int64_t>(8 * machine.threads, iterations / 8))
      units /= counts[--outer];
  }

  void emit() {
    KernelBuilder builder(root->getContext(), units);
    Evaluator evaluator(builder, program, root);
    builder.lanes = lanes;
    builder.loop(builder.begin, builder.end, 1, [&](const Index &unit) {
      Indices digits = builder.split(unit, ArrayRef(counts).take_front(outer));
      builder.loops(
          ArrayRef(counts).drop_front(outer), [&](const Indices &inner) {
            Indices index(shape.size());
            for (auto [axis, digit] :
                 llvm::zip(order, llvm::concat<const Index>(digits, inner)))
              index[axis] =
                  builder.vectorStart(digit, steps[axis], shape[axis]);
            emitBody(evaluator, index);
          });
    });
    builder.finish(program, entryOf(program, group.atLoad),
                   builder.worthwhileGrain(), layerOf(root));
  }

private:
  void chooseVectors(int64_t width) {
    // The components of an interleaved result are unrolled.
    if (order.size() > 1 && order.back() + 1 == shape.size() &&
        shape.back() == 2 &&
        program.placements.at(root->getResult(0)).buffer->space ==
            Space::Output) {
      parts = 2;
      order.pop_back();
    }
    storeAxis = order.back();
    laneAxis = cheapestAxis(root, program).value_or(storeAxis);
    lanes = std::bit_floor(
        uint64_t(std::min({width, shape[laneAxis], shape[storeAxis] * parts})));
    if (laneAxis != storeAxis && lanes >= 4) {
      steps[laneAxis] = lanes;
      steps[storeAxis] = lanes / parts;
      return;
    }
    laneAxis = storeAxis;
    lanes = steps[laneAxis] = std::min(width, shape[laneAxis]);
  }

  void emitBody(Evaluator &evaluator, Indices index) {
    if (order.empty())
      return evaluator.storeRoot(index);
    Indices first = index;
    first[parts == 2 ? shape.size() - 1 : storeAxis].lane = 1;
    index[laneAxis].lane = 1;
    if (laneAxis == storeAxis && parts == 1)
      return evaluator.storeRoot(index);

    // For each result, the vectors at consecutive addresses.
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
        transpose(builder, list);
      for (auto [lane, value] : llvm::enumerate(list)) {
        Indices at = first;
        at[laneAxis] = at[laneAxis] + int64_t(lane);
        builder.store(value,
                      builder.memory(program.placements.at(result).buffer),
                      evaluator.address(result, at));
      }
    }
  }

  const Group &group;
  Program &program;
  Operation *root;
  ArrayRef<int64_t> shape;
  /// How many elements of each axis one iteration covers.
  Ints steps;
  /// The axes that are loops, outermost first, and their iterations.
  SmallVector<size_t> order;
  Ints counts;
  size_t outer = 0, laneAxis = 0, storeAxis = 0;
  int64_t units = 1, lanes = 1, parts = 1;
};

} // namespace

void emitPointwise(const Group &group, const Machine &machine,
                   Program &program) {
  PointwiseKernel(group, machine, program).emit();
}

} // namespace hc
