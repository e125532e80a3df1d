// A softmax, a layer norm or the passes of a Fourier transform are several
// groups, each of which needs only its own row of those before it. One kernel
// takes a row through all of them while it is in the cache:
//
//   for row in begin..end:
//     for each group:
//       its loops over the rest of the axes

#include "lib/Codegen/Rows.h"
#include "lib/Codegen/Contiguity.h"
#include "lib/Conversion/Stages.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/SetOperations.h"

namespace hc {
namespace {

/// Longer kernels would be slow to compile, and seldom shared.
constexpr size_t maxGroups = 16;
/// Shorter rows are better off with one in each lane.
constexpr int64_t leastRow = 32;
/// A row this long pays for the starts and ends of its loops.
constexpr int64_t goodRow = 512;

/// The leading axes on which `operand` is read where its op's result is
/// written.
size_t sharedAxes(OpOperand &operand) {
  Operation *op = operand.getOwner();
  ArrayRef<int64_t> from = shapeOf(operand.get()),
                    to = shapeOf(op->getResult(0));
  auto generic = dyn_cast<linalg::GenericOp>(op);
  auto pad = dyn_cast<tensor::PadOp>(op);
  auto agrees = [&](size_t axis) {
    if (from[axis] != to[axis])
      return false;
    if (!generic || from[axis] == 1)
      return !pad || !pad.getStaticLow()[axis];
    AffineExpr read = generic.getMatchingIndexingMap(&operand).getResult(axis);
    return isa<AffineDimExpr>(read) &&
           read == generic.getIndexingMapsArray().back().getResult(axis);
  };
  size_t count = 0;
  while (count < std::min(from.size(), to.size()) && agrees(count))
    ++count;
  return count;
}

int64_t rowLength(Value tensor, size_t axes) {
  return ShapedType::getNumElements(shapeOf(tensor).drop_front(axes));
}

bool convolves(const Group *group) {
  return group->window && group->window->hasAttr(schemeAttr);
}

class Joiner {
public:
  Joiner(std::vector<Group> &groups, const Machine &machine, Program &program)
      : groups(groups), machine(machine), program(program) {
    for (const Group &group : groups)
      for (Value tensor :
           (sources[group.root] = findSources(group.root, program)).keys())
        readers[bufferOf(tensor)].insert(group.root);
  }

  void run() {
    for (size_t first = 0; first < groups.size();)
      first = extend(first);
  }

private:
  Buffer *bufferOf(Value tensor) const {
    return program.placements.at(tensor).buffer;
  }
  static Value resultOf(const Group &group) { return group.root->getResult(0); }

  bool isUpdate(const Group &group) const {
    return !group.atLoad && bufferOf(resultOf(group))->space == Space::Packed;
  }
  bool canJoin(const Group &group) const {
    return !group.layer && !group.atLoad && !isUpdate(group);
  }

  bool reads(const Group &group, ArrayRef<const Group *> run) const {
    return llvm::any_of(sources.at(group.root).keys(), [&](Value tensor) {
      return llvm::any_of(run, [&](const Group *member) {
        return member->root == tensor.getDefiningOp();
      });
    });
  }

  /// The longest row of `run` with so many `axes` to number the rows, if every
  /// member can work by such rows and gains from it. Otherwise 0.
  int64_t widestRow(ArrayRef<const Group *> run, size_t axes) const {
    ArrayRef<int64_t> rows = shapeOf(resultOf(*run[0])).take_front(axes);
    int64_t widest = 0;
    // The tensors that the members so far have written or read by rows.
    DenseSet<Buffer *> written, cached;
    for (const Group *group : run) {
      Value result = resultOf(*group);
      if (shapeOf(result).take_front(axes) != rows ||
          (group->radix && group->passAxis < axes) ||
          (group->scan && markedAxis(group->scan) < axes) ||
          (stageOf(group->root) == stage::scatterAdd &&
           markedAxis(group->root) < axes))
        return 0;
      SmallVector<Value> byRows = {result};
      bool gains = group == run[0];
      for (auto [tensor, shared] : sources.at(group->root))
        if (shared >= axes) {
          byRows.push_back(tensor);
          gains |= cached.contains(bufferOf(tensor));
        } else if (written.contains(bufferOf(tensor))) {
          return 0;
        }
      for (Value tensor : byRows) {
        int64_t length = rowLength(tensor, axes);
        if (!gains || (length > 1 && innermostAxis(tensor, program) < axes))
          return 0;
        widest = std::max(widest, length);
        cached.insert(bufferOf(tensor));
      }
      written.insert(bufferOf(result));
    }
    return widest;
  }

  /// How many leading axes should number the rows of `run`, or 0.
  size_t chooseAxes(ArrayRef<const Group *> run) const {
    ArrayRef<int64_t> shape = shapeOf(resultOf(*run[0]));
    size_t best = 0;
    for (size_t axes = 1; axes <= shape.size(); ++axes) {
      int64_t rows = ShapedType::getNumElements(shape.take_front(axes)),
              widest = widestRow(run, axes);
      if (widest < (best ? goodRow : leastRow))
        break;
      // Small work stays on one thread anyway.
      bool spreads = rows % machine.threads == 0 ||
                     rows >= 4 * machine.threads ||
                     rows * widest <= machine.l1Bytes / 4;
      if (rows > 1 && spreads && widest <= machine.l2Bytes / 8)
        best = axes;
    }
    return best;
  }

  /// Joins what it can to group `first`, and returns the next group that is
  /// free. Small groups in between go after the run if they need it, and
  /// otherwise before.
  size_t extend(size_t first) {
    if (!canJoin(groups[first]))
      return first + 1;
    SmallVector<const Group *> run = {&groups[first]}, later;
    size_t axes = 0;
    int64_t size = rowLength(resultOf(groups[first]), 0);
    for (Value source : sources.at(groups[first].root).keys())
      size = std::max(size, rowLength(source, 0));
    for (Group &next : MutableArrayRef(groups).drop_front(first + 1).take_front(
             4 * maxGroups)) {
      // A launch has one name, under which a profile should find one layer.
      if (run.size() == maxGroups || isUpdate(next) ||
          (convolves(&next) && llvm::any_of(run, convolves)))
        break;
      run.push_back(&next);
      size_t fits = canJoin(next) && !reads(next, later) &&
                            next.isBackward == run[0]->isBackward
                        ? chooseAxes(run)
                        : 0;
      if (fits) {
        axes = fits;
        continue;
      }
      run.pop_back();
      if (!next.atLoad &&
          (next.layer || rowLength(resultOf(next), 0) > size / 4))
        break;
      if (reads(next, run) || reads(next, later))
        later.push_back(&next);
    }
    if (!axes)
      return first + 1;

    DenseSet<Operation *> members, followers;
    for (const Group *group : run)
      members.insert(group->root);
    for (const Group *group : later)
      followers.insert(group->root);
    auto last = groups.begin() + (run.back() - groups.data()) + 1;
    auto end = std::stable_partition(
        groups.begin() + int64_t(first), last,
        [&](const Group &group) { return !followers.contains(group.root); });
    auto start = std::stable_partition(
        groups.begin() + int64_t(first), end,
        [&](const Group &group) { return !members.contains(group.root); });
    std::vector<SmallVector<Buffer *>> steps;
    for (Group &group : llvm::make_range(start, end)) {
      group.rowAxes = axes;
      group.continues = &group != &*start;
      Buffer *buffer = bufferOf(resultOf(group));
      if (buffer->space == Space::Arena &&
          llvm::set_is_subset(readers.lookup(buffer), members))
        keepOneRow(group);
      steps.push_back({buffer});
      for (Value source : sources.at(group.root).keys())
        steps.back().push_back(bufferOf(source));
    }
    placeInGaps(Space::Scratch, llvm::to_vector_of<ArrayRef<Buffer *>>(steps));
    return end - groups.begin();
  }

  void keepOneRow(const Group &group) {
    Buffer *buffer = bufferOf(resultOf(group));
    ArrayRef<int64_t> shape = shapeOf(resultOf(group));
    bool isScalar = rowLength(resultOf(group), group.rowAxes) == 1;
    buffer->space = Space::Scratch;
    buffer->elements =
        isScalar
            ? group.root->getNumResults()
            : buffer->elements /
                  ShapedType::getNumElements(shape.take_front(group.rowAxes));
    for (OpResult plane : group.root->getResults()) {
      Placement &place = program.placements.find(plane)->second;
      std::fill_n(place.strides.begin(), group.rowAxes, 0);
      if (isScalar)
        place.offset = plane.getResultNumber();
    }
  }

  std::vector<Group> &groups;
  const Machine &machine;
  Program &program;
  DenseMap<Operation *, llvm::MapVector<Value, size_t>> sources;
  DenseMap<Buffer *, SmallPtrSet<Operation *, 2>> readers;
};

} // namespace

llvm::MapVector<Value, size_t>
findSources(Operation *root, const Program &program,
            function_ref<void(Operation *)> visit) {
  llvm::MapVector<Value, size_t> sources;
  DenseMap<Operation *, size_t> reached = {{root, SIZE_MAX}};
  for (SmallVector<Operation *> work = {root}; !work.empty();) {
    Operation *op = work.pop_back_val();
    if (visit)
      visit(op);
    for (OpOperand &operand : op->getOpOperands()) {
      Value tensor = operand.get();
      if (!isa<RankedTensorType>(tensor.getType()))
        continue;
      size_t axes = std::min(reached[op], sharedAxes(operand));
      bool isPlaced = program.placements.contains(tensor);
      size_t &known =
          isPlaced ? sources.try_emplace(tensor, SIZE_MAX).first->second
                   : reached.try_emplace(tensor.getDefiningOp(), SIZE_MAX)
                         .first->second;
      if (axes >= known)
        continue;
      known = axes;
      if (!isPlaced)
        work.push_back(tensor.getDefiningOp());
    }
  }
  return sources;
}

void joinRows(std::vector<Group> &groups, const Machine &machine,
              Program &program) {
  Joiner(groups, machine, program).run();
}

} // namespace hc
