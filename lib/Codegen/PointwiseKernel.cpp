// Emits the loops that LoopNest.h describes.

#include "lib/Codegen/Evaluator.h"
#include "lib/Codegen/LoopNest.h"
#include "lib/Codegen/RowFetcher.h"
#include "lib/Codegen/Target.h"

namespace hc {
namespace {

StringRef layerOf(ArrayRef<Group> groups) {
  const Group *named = llvm::find_if(groups, std::mem_fn(&Group::window));
  return hc::layerOf(named == groups.end() ? groups.back().root
                                           : named->window);
}

class PointwiseKernel : LoopNest {
public:
  PointwiseKernel(const Group &group, const Machine &machine, Program &program)
      : LoopNest(group, machine, program), group(group), machine(machine),
        program(program), root(group.root) {}

  void emit() {
    KernelBuilder builder(root->getContext(), units, machine.blockThreads);
    builder.forEachUnit([&](const Index &unit) {
      emitLoops(builder, {},
                builder.split(unit, ArrayRef(counts).take_front(outer)));
    });
    builder.finish(program, program.entry(group.atLoad),
                   builder.worthwhileGrain(), layerOf(group));
  }

  /// The loops inside those that `digits` fix. `atTurn` gets the number of each
  /// iteration, and how many there are.
  void emitLoops(KernelBuilder &builder, const Indices &row,
                 const Indices &digits,
                 function_ref<void(const Index &, int64_t)> atTurn = {}) {
    Evaluator evaluator(builder, program, root);
    builder.lanes = lanes;
    evaluator.reductionLanes = reductionLanes;
    evaluator.streams = streams;
    auto emitIteration = [&](const Indices &all) {
      Indices index(shape.size());
      Index turn;
      for (auto [axis, count, digit] : llvm::zip(order, counts, all)) {
        index[axis] = index[axis] * count + digit;
        turn = turn * count + digit;
      }
      if (atTurn)
        atTurn(turn, ShapedType::getNumElements(counts));
      for (auto [i, step, size] : llvm::zip(index, steps, shape))
        i = builder.vectorStart(i, step, size);
      llvm::copy(row, index.begin());
      for (int64_t piece = 0; piece < pieces; ++piece) {
        emitBody(evaluator, index);
        if (pieces > 1)
          index[group.passAxis] = index[group.passAxis] + shape[group.passAxis];
      }
    };
    ArrayRef<int64_t> rest = ArrayRef(counts).drop_front(digits.size());
    // The edges of pads and joins mostly lie in the first and the last vector
    // of a line. Apart from the loop, those have constant indices.
    bool peels = group.hasGuards && !group.reduction && !group.radix &&
                 lanes > 1 && laneAxis == storeAxis && !rest.empty() &&
                 rest.back() > 1;
    builder.loops(rest.drop_back(peels), [&](const Indices &inner) {
      Indices all = digits;
      all.append(inner);
      if (!peels)
        return emitIteration(all);
      auto emitVector = [&](const Index &number) {
        all.push_back(number);
        emitIteration(all);
        all.pop_back();
      };
      emitVector(0);
      if (rest.back() > 2)
        builder.loop(1, rest.back() - 1, 1, emitVector);
      emitVector(rest.back() - 1);
    });
  }

private:
  void emitBody(Evaluator &evaluator, Indices index) {
    if (lanes > 1)
      index[laneAxis].lane = 1;
    if (stageOf(root) == stage::scatterAdd)
      return emitLines(evaluator, index);
    if (group.scan)
      return evaluator.scanLines(
          group.scan,
          spread(index, laneAxis, std::max(steps[laneAxis], lanes), lanes),
          [&](const Indices &at) { store(evaluator, at); });
    if (laneAxis != storeAxis) {
      for (const Indices &square :
           spread(index, storeAxis, steps[storeAxis], lanes / parts))
        emitShuffled(evaluator, square);
      return;
    }
    std::vector<Indices> indices = {index};
    for (size_t axis : neighbourAxes)
      indices =
          spread(indices, axis, steps[axis], axis == laneAxis ? lanes : 1);
    if (indices.size() > 1)
      evaluator.reduceTogether(group.reduction,
                               llvm::map_to_vector<1>(indices, [&](Indices at) {
                                 at.pop_back_n(parts - 1);
                                 return at;
                               }));
    for (const Indices &neighbour : indices)
      store(evaluator, neighbour);
  }

  void store(Evaluator &evaluator, Indices index) {
    if (parts == 1)
      return evaluator.storeRoot(index);
    if (evaluator.builder.lanes > 1)
      return emitShuffled(evaluator, index);
    for (int64_t part = 0; part < parts; ++part) {
      index.back() = part;
      evaluator.storeRoot(index);
    }
  }

  /// For each of `indices`, the starts of `width` that cover `length` of
  /// `axis`.
  static std::vector<Indices> spread(ArrayRef<Indices> indices, size_t axis,
                                     int64_t length, int64_t width) {
    std::vector<Indices> starts;
    for (const Indices &index : indices)
      for (int64_t start : vectorStarts(length, width))
        starts.emplace_back(index)[axis] = index[axis] + start;
    return starts;
  }

  void emitLines(Evaluator &evaluator, const Indices &index) {
    if (lanes == 1)
      return evaluator.storeScatteredLines(index, 1, places);
    int64_t step = steps[laneAxis], last = (counts.back() - 1) * step;
    auto run = [&](int64_t length) {
      evaluator.storeScatteredLines(index, length, places);
      return Values();
    };
    if (!last || shape[laneAxis] % step == 0)
      run(shape[laneAxis] - last);
    else
      evaluator.builder.branch(
          evaluator.builder.isWithin(index[laneAxis].atLane(0), 0, last),
          [&] { return run(step); },
          [&] { return run(shape[laneAxis] - last); });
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
        evaluator.store(value, result, run);
      }
    }
  }

  const Group &group;
  const Machine &machine;
  Program &program;
  Operation *root;
};

} // namespace

void emitPointwise(ArrayRef<Group> groups, const Machine &machine,
                   Program &program) {
  if (groups.size() == 1)
    return PointwiseKernel(groups[0], machine, program).emit();
  Operation *last = groups.back().root;
  ArrayRef<int64_t> rows =
      shapeOf(last->getResult(0)).take_front(groups[0].rowAxes);
  KernelBuilder builder(last->getContext(), ShapedType::getNumElements(rows));
  RowFetcher fetcher(groups, machine, program);
  builder.forEachUnit([&](const Index &unit) {
    for (const Group &group : groups)
      PointwiseKernel(group, machine, program)
          .emitLoops(builder, builder.split(unit, rows), {},
                     [&](const Index &turn, int64_t turns) {
                       fetcher.emit(builder, group, unit, turn, turns);
                     });
  });
  builder.finish(program, *program.current, builder.worthwhileGrain(),
                 layerOf(groups));
}

} // namespace hc
