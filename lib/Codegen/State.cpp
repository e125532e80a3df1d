#include "lib/Codegen/State.h"
#include "lib/Codegen/Contiguity.h"
#include "lib/Conversion/Builder.h"
#include "lib/Conversion/Stages.h"
#include "lib/Training/Training.h"

namespace hc {

State::State(func::FuncOp function, const Signature &signature,
             const Machine &machine, Program &program)
    : function(function), machine(machine), program(program) {
  if (!signature.isStateful)
    return;
  size_t next = signature.inputs.size();
  for (const Signature::Tensor &tensor : signature.parameters)
    for (const Placement &plane : place(tensor))
      program.placements[function.getArgument(next++)] = plane;
  next = signature.outputs.size();
  for (const Signature::Tensor &tensor : signature.updates)
    for (const Placement &plane : place(tensor))
      targets[function.front().getTerminator()->getOperand(next++)] = plane;
}

int64_t State::lanesFor(Type scalar) const {
  return machine.vectorBytes * 8 /
         std::max(scalar.getIntOrFloatBitWidth(), 32U);
}

SmallVector<Placement, 2> State::place(const Signature::Tensor &tensor) {
  int parts = partsOf(tensor.algebra);
  ArrayRef<int64_t> shape = tensor.type.getShape().drop_back(parts - 1);
  Type scalar = tensor.type.getElementType();
  int64_t row = shape.empty() ? 1 : shape[0], lanes = lanesFor(scalar);
  SmallVector<Placement, 2> &shared = program.state[tensor.name], planes;
  Placement place{shared.empty()
                      ? program.addBuffer(Space::Packed, scalar,
                                          tensor.type.getNumElements())
                      : shared[0].buffer,
                  0, Ints(shape.size(), 1)};
  // `update` does the same to every scalar of tensors that are laid out alike,
  // so it may ignore the blocks. It then goes through memory in order.
  bool hasBlocks = !machine.blockThreads && function.getName() != "update";
  if (hasBlocks && shape.size() > 1 && row > lanes && row % lanes == 0)
    place.block = row = lanes;
  place.blockStride = row * parts;
  for (size_t axis = shape.size(); axis-- > 1;)
    place.strides[axis] =
        std::exchange(place.blockStride, place.blockStride * shape[axis]);
  for (int part = 0; part < parts; ++part, place.offset += row)
    planes.push_back(place);
  if (shared.empty())
    shared = planes;
  return planes;
}

bool State::isUpdate(const Group &group) const {
  return targets.contains(group.root->getResult(0));
}

void State::noteReads(const Group &group, size_t number) {
  for (Value argument : group.reads.keys())
    lastReaders[program.placements.at(argument).buffer] = number;
}

size_t State::lastReaderOfTargets(const Group &update) const {
  size_t last = 0;
  for (Value result : update.root->getResults())
    last = std::max(last, lastReaders.lookup(targets.at(result).buffer));
  return last;
}

void State::delayUpdates(std::vector<Group> &groups) {
  for (auto [number, group] : llvm::enumerate(groups))
    if (!isUpdate(group))
      noteReads(group, number);
  std::vector<SmallVector<size_t, 1>> places(groups.size());
  for (auto [number, group] : llvm::enumerate(groups)) {
    size_t reader = isUpdate(group) ? lastReaderOfTargets(group) : 0;
    if (reader > number)
      places[reader].push_back(number);
    else
      places[number].insert(places[number].begin(), number);
  }
  std::vector<Group> given = std::exchange(groups, {});
  lastReaders.clear();
  for (ArrayRef<size_t> numbers : places)
    for (size_t number : numbers) {
      noteReads(given[number], groups.size());
      groups.push_back(std::move(given[number]));
    }
}

/// A kernel's last vector steps back over its neighbour, unless the size is a
/// multiple of the vector's. Those elements would be updated twice.
bool State::canOverwrite(Group &update) const {
  bool readsTarget = false;
  for (Value result : update.root->getResults())
    for (auto [argument, inStep] : update.reads)
      if (program.placements.at(argument).buffer == targets.at(result).buffer) {
        if (!inStep)
          return false;
        readsTarget = true;
      }
  if (!readsTarget)
    return true;
  RankedTensorType type = typeOf(update.root->getResult(0));
  int64_t lanes = lanesFor(type.getElementType());
  if (update.layer)
    return update.layer->columnAxis() == 0 &&
           shapeOf(update.layer->weights[0])[0] % lanes == 0;
  return type.getRank() && type.getDimSize(0) % lanes == 0 && !update.window &&
         !update.scan && cheapestAxis(update.root, program).value_or(0) == 0;
}

bool State::updateInPlace(std::vector<Group> &groups, size_t number) {
  Group &update = groups[number];
  ValueRange results = update.root->getResults();
  if (!isUpdate(update))
    return false;
  if (canOverwrite(update) && lastReaderOfTargets(update) <= number) {
    for (Value result : results)
      program.placements[result] = targets.at(result);
    return true;
  }
  LinalgBuilder builder(function.getLoc(), function.front().getTerminator());
  Planes copies = builder.map(results);
  for (auto [copy, result] : llvm::zip(copies, results))
    program.placements[copy] = targets.at(result);
  auto root = copies[0].getDefiningOp<linalg::GenericOp>();
  root->setAttr(layerAttr, builder.getStringAttr("update"));
  groups.push_back({root});
  return false;
}

/// The entry has no kernels of its own. With a rate, a decay and a momentum of
/// 0, every optimiser's step leaves a parameter as it is and writes the
/// gradient in place of the first moment. So it is the launches of `step`, with
/// a buffer for the gradient wherever they name that moment.
void Program::addGradientsEntry() {
  auto bufferOf = [&](const Twine &name) -> Buffer * {
    auto found = state.find(name.str());
    return found == state.end() ? nullptr : found->second[0].buffer;
  };
  DenseMap<Buffer *, Buffer *> gradientFor;
  for (const Signature::Tensor &tensor : entries["update"].signature.updates) {
    if (StringRef(tensor.name).starts_with(optimizerPrefix))
      continue;
    Buffer *gradient = bufferOf(optimizerName(gradientRole, tensor.name));
    for (StringRef role : {momentumRole, averageRole})
      if (Buffer *moment = bufferOf(optimizerName(role, tensor.name));
          moment && gradient)
        gradientFor[moment] = gradient;
    sums.push_back({gradient ? gradient : bufferOf(tensor.name), !!gradient});
  }

  Entry &gradients = entries["gradients"] = entries["step"];
  DenseMap<Buffer *, int64_t> lastUse;
  for (auto [number, launch] : llvm::enumerate(gradients.launches))
    for (Buffer *&buffer : launch.args) {
      buffer = gradientFor.lookup_or(buffer, buffer);
      lastUse[buffer] = int64_t(number) + 1;
    }
  for (Sum &sum : sums)
    sum.after = lastUse.lookup(sum.buffer);
  // Neighbours in memory are then ready at about the same time.
  llvm::stable_sort(sums, [](const Sum &a, const Sum &b) {
    return std::tuple(a.isGradient, a.buffer->scalar.isF64(), a.after) <
           std::tuple(b.isGradient, b.buffer->scalar.isF64(), b.after);
  });
}

} // namespace hc
