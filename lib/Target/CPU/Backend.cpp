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
  builder.finish(program, program.peak, 1, "peak",
                 double(2 * units * steps * chains * builder.lanes));
}

constexpr const char *explanationRow = "{0,-24} {1,-38} {2,12} {3,12}  {4}\n";

void explain(raw_ostream &os, Contraction &layer, const Blocking &b,
             int64_t slices) {
  std::string blocking = llvm::formatv(
      "{0}x{1} {2}, blocks of {3}x{4} by {5}", b.tileRows,
      b.tileVectors * b.lanes, b.joint ? "joint" : "apart",
      b.blockTiles * b.tileRows, b.blockPanels * b.tileVectors * b.lanes,
      b.byColumns ? "columns" : "rows");
  auto scheme = layer.products->getAttrOfType<StringAttr>(schemeAttr);
  os << llvm::formatv(explanationRow, layerOf(layer.products),
                      scheme ? scheme.strref() : "",
                      int64_t(layer.shape().multiplications()) * slices,
                      b.weightBytes, blocking);
}

} // namespace

LogicalResult buildProgram(func::FuncOp function, const Signature &signature,
                           const Cpu &cpu, Program &program,
                           raw_ostream *explanation) {
  FailureOr<std::vector<Group>> groups =
      formGroups(function, signature.inputs.size());
  if (failed(groups))
    return failure();
  const Machine &machine = cpu.machine;
  placeTensors(function, signature.inputs.size(), *groups, machine.vectorBytes,
               program);

  double weightBytes = 0;
  for (Group &group : *groups)
    if (group.layer)
      weightBytes += double(
          chooseBlocking(group.layer->shape(), machine, true).weightBytes);
  if (explanation)
    *explanation << llvm::formatv(explanationRow, "layer", "scheme",
                                  "multiplies", "weight bytes",
                                  "register tile and blocks");
  for (Group &group : *groups) {
    if (!group.layer) {
      emitPointwise(group, machine, program);
      continue;
    }
    Blocking blocking = chooseBlocking(group.layer->shape(), machine,
                                       machine.keeps(weightBytes));
    // Transposing takes runs of as many rows as a vector has lanes.
    if (group.transposes)
      blocking.blockTiles =
          std::clamp(ceilDiv(4 * blocking.lanes, blocking.tileRows),
                     blocking.blockTiles, blocking.rowTiles);
    emitLayer(group, blocking, machine, program);
    if (explanation)
      explain(*explanation, *group.layer, blocking, signature.slices);
  }
  program.forward.slices = signature.slices;
  emitPeak(function.getContext(), machine, program);
  program.planMemory();
  if (explanation)
    *explanation << llvm::formatv(
        "{4} slice(s) of {0} launches; {1} bytes of packed weights, {2} of "
        "arena, and "
        "{3} "
        "of scratch a thread\n",
        program.forward.launches.size(), program.packedBytes,
        program.forward.arenaBytes, program.forward.scratchBytes,
        signature.slices);
  return success();
}

} // namespace hc
