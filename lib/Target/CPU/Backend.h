// From linalg to machine code for a CPU.

#ifndef HC_TARGET_CPU_BACKEND_H
#define HC_TARGET_CPU_BACKEND_H

#include "lib/Codegen/Program.h"
#include "lib/Target/CPU/Cpu.h"

namespace hc {

enum class Emit { Shared, Vector, LLVM, Assembly, Object };

/// Builds the kernels and launches of functions that convert-hc-to-linalg made.
/// If there is an `explanation`, the first one's choices are written to it.
LogicalResult buildProgram(ArrayRef<Function> functions, const Cpu &cpu,
                           Program &program, raw_ostream *explanation);

/// Returns the contents of the file that `emit` asks for. This consumes the
/// program's kernels.
FailureOr<std::string> compileProgram(Location loc, Program &program,
                                      StringRef manifest, const Cpu &cpu,
                                      Emit emit);

/// Links objects into a shared object that may call libm.
FailureOr<std::string> linkShared(Location loc, ArrayRef<std::string> objects,
                                  StringRef emptyObject);

} // namespace hc

#endif
