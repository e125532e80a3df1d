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

class CpuTarget final : public Target {
public:
  explicit CpuTarget(const Cpu &cpu) : Target(cpu.machine), cpu(cpu) {}

  LogicalResult startEntry(MutableArrayRef<Group> groups) override {
    double weightBytes = 0;
    for (Group &group : groups)
      if (group.layer && ++readers[weightsOf(group)] == 1 &&
          group.weightsAtLoad)
        weightBytes +=
            double(chooseBlocking(group.layer->shape(false), machine, true)
                       .weightBytes);
    warm = machine.keeps(weightBytes);
    return success();
  }

  LayerReport emitLayer(Group &group, Program &program) override {
    // Weights that many layers read, as in a sequence, are packed once a call.
    constexpr int manyReaders = 4;
    ContractionShape shape = group.layer->shape(
        !group.weightsAtLoad && readers[weightsOf(group)] < manyReaders);
    Blocking b = chooseBlocking(shape, machine, warm);
    // Transposing takes runs of as many rows as a vector has lanes.
    if (group.transposes)
      b.blockTiles = std::clamp(ceilDiv(4 * b.lanes, b.tileRows), b.blockTiles,
                                b.rowTiles);
    hc::emitLayer(group, shape, b, machine, program);
    return {b.weightBytes,
            llvm::formatv("{0}x{1} {2}, blocks of {3}x{4} by {5}{6}",
                          b.tileRows, b.tileVectors * b.lanes,
                          b.joint ? "joint" : "apart",
                          b.blockTiles * b.tileRows,
                          b.blockPanels * b.tileVectors * b.lanes,
                          b.byColumns ? "columns" : "rows",
                          b.ownWeights ? ", own packing" : "")};
  }

  void finishProgram(MLIRContext *context, Program &program) override {
    emitPeak(context, machine, program);
  }

  llvm::json::Object requirements() const override { return describeCpu(cpu); }

  FailureOr<std::string> compile(Location loc, Program &program,
                                 StringRef manifest, Emit emit) override {
    return compileModel(loc, program.kernels, manifest, "", cpu, emit);
  }

private:
  static Value weightsOf(Group &group) {
    return group.layer->weightWindow.getOperand(0);
  }

  Cpu cpu;
  DenseMap<Value, int> readers;
  /// Whether the entry's packed weights stay in the cache.
  bool warm = false;
};

} // namespace

llvm::json::Object describeCpu(const Cpu &cpu) {
  using llvm::json::Object;
  return Object{{"cpu", Object{{"arch", cpu.arch},
                               {"features", llvm::json::Array(cpu.features)}}}};
}

std::unique_ptr<Target> createCpuTarget(const Cpu &cpu) {
  return std::make_unique<CpuTarget>(cpu);
}

} // namespace hc
