#include "lib/Target/CPU/Backend.h"
#include "lib/Target/CPU/Kernels.h"

#include "llvm/Support/FormatVariadic.h"

namespace hc {
namespace {

/// Multiplies and adds in registers, in enough chains to hide the latency.
void emitPeak(MLIRContext *context, const Machine &machine, Program &program) {
  constexpr int64_t units = 256, steps = 4096;
  int64_t chains = machine.registers - 4;
  KernelBuilder builder(context, units);
  Type scalar = builder.getF32Type();
  builder.lanes = machine.vectorBytes / 4;
  int64_t base = builder.reserveScratch(scalar, chains * builder.lanes);
  Values sums;
  for (int64_t i = 0; i < chains; ++i)
    sums.push_back(builder.constant(scalar, double(3 + i)));
  sums = builder.loop(builder.begin * steps, builder.end * steps, 1, sums,
                      [&](const Index &, ValueRange given) {
                        Values next;
                        for (Value sum : given)
                          next.push_back(builder.addScaled(
                              builder.constant(scalar, 1), 0.75, sum));
                        return next;
                      });
  for (auto [i, sum] : llvm::enumerate(sums))
    builder.store(sum, builder.scratch(),
                  Index(base + int64_t(i) * builder.lanes).spread());
  builder.finish(program, program.entries["peak"], 1, "peak",
                 double(2 * units * steps * chains * builder.lanes));
}

constexpr const char *explanationRow = "{0,-24} {1,-38} {2,12} {3,12}  {4}\n";

void explain(raw_ostream &os, Contraction &layer, const ContractionShape &shape,
             const Blocking &b, int64_t slices) {
  std::string blocking = llvm::formatv(
      "{0}x{1} {2}, blocks of {3}x{4} by {5}{6}", b.tileRows,
      b.tileVectors * b.lanes, b.joint ? "joint" : "apart",
      b.blockTiles * b.tileRows, b.blockPanels * b.tileVectors * b.lanes,
      b.byColumns ? "columns" : "rows", b.ownWeights ? ", own packing" : "");
  auto scheme = layer.products->getAttrOfType<StringAttr>(schemeAttr);
  os << llvm::formatv(
      explanationRow, layerOf(layer.products), scheme ? scheme.strref() : "",
      int64_t(shape.multiplications()) * slices, b.weightBytes, blocking);
}

LogicalResult buildEntry(func::FuncOp function, const Machine &machine,
                         Program &program, raw_ostream *explanation) {
  const Signature &signature = program.current->signature;
  FailureOr<std::vector<Group>> groups = formGroups(function, signature);
  if (failed(groups))
    return failure();
  placeTensors(function, signature, *groups, machine.vectorBytes, program);

  double weightBytes = 0;
  for (Group &group : *groups)
    if (group.layer && group.weightsAtLoad)
      weightBytes += double(
          chooseBlocking(group.layer->shape(false), machine, true).weightBytes);
  for (Group &group : *groups) {
    if (!group.layer) {
      emitPointwise(group, machine, program);
      continue;
    }
    ContractionShape shape = group.layer->shape(!group.weightsAtLoad);
    Blocking blocking =
        chooseBlocking(shape, machine, machine.keeps(weightBytes));
    // Transposing takes runs of as many rows as a vector has lanes.
    if (group.transposes)
      blocking.blockTiles =
          std::clamp(ceilDiv(4 * blocking.lanes, blocking.tileRows),
                     blocking.blockTiles, blocking.rowTiles);
    emitLayer(group, shape, blocking, machine, program);
    if (explanation)
      explain(*explanation, *group.layer, shape, blocking, signature.slices);
  }
  return success();
}

} // namespace

LogicalResult buildProgram(ArrayRef<Function> functions, const Cpu &cpu,
                           Program &program, raw_ostream *explanation) {
  if (explanation)
    *explanation << llvm::formatv(explanationRow, "layer", "scheme",
                                  "multiplies", "weight bytes",
                                  "register tile and blocks");
  for (const Function &function : functions) {
    program.current = &program.entries[function.entry];
    program.current->signature = function.signature;
    if (failed(
            buildEntry(function.op, cpu.machine, program,
                       &function == functions.begin() ? explanation : nullptr)))
      return failure();
  }
  emitPeak(functions[0].op->getContext(), cpu.machine, program);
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
