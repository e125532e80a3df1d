#include "lib/Codegen/Target.h"
#include "lib/Codegen/Layout.h"
#include "lib/Codegen/Rows.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/Support/FormatVariadic.h"

namespace hc {
namespace {

constexpr const char *explanationRow = "{0,-24} {1,-38} {2,12} {3,12}  {4}\n";

/// The gradients, and the ops that depend on their seeds.
DenseSet<Operation *> findBackward(func::FuncOp function,
                                   const Signature &signature) {
  DenseSet<Operation *> found;
  if (!signature.forward)
    return found;
  auto [inputs, outputs] = *signature.forward;
  for (size_t i = inputs; i < signature.inputs.size(); ++i)
    found.insert_range(function.getArgument(i).getUsers());
  for (Operation &op : function.getOps())
    if (found.contains(&op))
      found.insert_range(op.getUsers());
  for (Value gradient :
       function.front().getTerminator()->getOperands().drop_front(outputs))
    found.insert(gradient.getDefiningOp());
  return found;
}

void explain(raw_ostream &out, linalg::GenericOp products, const Entry &entry,
             const Target::LayerReport &report) {
  auto scheme = products->getAttrOfType<StringAttr>(schemeAttr);
  auto each = llvm::range_size(products.getBody()->getOps<arith::MulFOp>());
  out << llvm::formatv(
      explanationRow, layerOf(products), scheme ? scheme.strref() : "",
      ShapedType::getNumElements(products.getStaticLoopRanges()) *
          int64_t(each) * entry.signature.slices,
      report.weightBytes, report.blocking);
}

LogicalResult buildEntry(func::FuncOp function, Target &target,
                         Program &program, raw_ostream *explanation) {
  Entry &entry = *program.current;
  FailureOr<std::vector<Group>> groups = formGroups(function, entry.signature);
  if (failed(groups))
    return failure();
  placeTensors(function, entry.signature, *groups, target.machine, program);
  DenseSet<Operation *> backward = findBackward(function, entry.signature);
  for (Group &group : *groups)
    group.isBackward = backward.contains(group.root);
  if (!target.machine.blockThreads)
    joinRows(*groups, target.machine, program);
  if (failed(target.startEntry(*groups)))
    return failure();
  for (MutableArrayRef<Group> rest = *groups; !rest.empty();) {
    Group &group = rest[0];
    size_t before = entry.launches.size(),
           count = 1 + rest.drop_front()
                           .take_while(std::mem_fn(&Group::continues))
                           .size();
    if (!group.layer) {
      emitPointwise(rest.take_front(count), target.machine, program);
      for (Group &member : rest.take_front(count))
        if (explanation && member.window && member.window->hasAttr(schemeAttr))
          explain(*explanation, member.window, entry, {0, "along pixels"});
    } else if (auto report = target.emitLayer(group, program); explanation) {
      explain(*explanation, group.layer->products, entry, report);
    }
    for (Launch &launch : llvm::drop_begin(entry.launches, before))
      launch.isBackward = group.isBackward;
    rest = rest.drop_front(count);
  }
  return success();
}

} // namespace

LogicalResult buildProgram(ArrayRef<Function> functions, Target &target,
                           Program &program, raw_ostream *explanation) {
  if (explanation)
    *explanation << llvm::formatv(explanationRow, "layer", "scheme",
                                  "multiplies", "weight bytes",
                                  "register tile and blocks");
  for (const Function &function : functions) {
    program.current = &program.entries[function.entry];
    program.current->signature = function.signature;
    if (failed(
            buildEntry(function.op, target, program,
                       &function == functions.begin() ? explanation : nullptr)))
      return failure();
  }
  program.sharePackings();
  if (functions[0].signature.forward)
    program.splitBackward();
  if (program.entries.contains("update"))
    program.addGradientsEntry();
  target.finishProgram(functions[0].op->getContext(), program);
  program.planMemory();
  const Entry &main = program.entries[functions[0].entry];
  if (explanation)
    *explanation << llvm::formatv(
        "{0} slice(s) of {1} launches; {2} bytes of packed weights, {3} of "
        "arena, and {4} of scratch a thread\n",
        main.signature.slices, main.launches.size(), program.packedBytes,
        main.arenaBytes, main.scratchBytes);
  return success();
}

} // namespace hc
