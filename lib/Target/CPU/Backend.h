// From linalg to machine code for a CPU.

#ifndef HC_TARGET_CPU_BACKEND_H
#define HC_TARGET_CPU_BACKEND_H

#include "lib/Codegen/Target.h"
#include "lib/Target/CPU/Cpu.h"

namespace hc {

std::unique_ptr<Target> createCpuTarget(const Cpu &cpu);

/// The manifest's `cpu` field.
llvm::json::Object describeCpu(const Cpu &cpu);

/// Replaces the math ops that would call libm for each lane.
void expandElementaryFunctions(ModuleOp kernel, const Cpu &cpu);

/// Returns the contents of the file that `emit` asks for. This consumes the
/// kernels, unless there is `ptx`, which already has them.
FailureOr<std::string>
compileModel(Location loc, MutableArrayRef<OwningOpRef<ModuleOp>> kernels,
             StringRef manifest, StringRef ptx, const Cpu &cpu, Emit emit);

/// Links objects into a shared object that may call libm.
FailureOr<std::string> linkShared(Location loc, ArrayRef<std::string> objects,
                                  StringRef emptyObject);

} // namespace hc

#endif
