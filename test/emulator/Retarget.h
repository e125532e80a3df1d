#ifndef HC_TEST_EMULATOR_RETARGET_H
#define HC_TEST_EMULATOR_RETARGET_H

#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

namespace hc::emulator {

/// Turns a module for NVPTX, which may be lazily loaded, into one for `host`.
/// Its one symbol, `entry`, runs a thread of `kernel` on an array of arguments.
/// Returns whether the kernel's threads ever wait for each other.
bool retarget(llvm::Module &module, llvm::StringRef kernel,
              llvm::StringRef entry, llvm::TargetMachine &host);

} // namespace hc::emulator

#endif
