// The steps from a kernel to machine code that all targets take.

#ifndef HC_TARGET_LOWERING_H
#define HC_TARGET_LOWERING_H

#include "lib/Codegen/Target.h"

#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

namespace hc {

std::string kernelName(size_t number);

/// `addPatterns` gives those for the target's own ops.
LogicalResult convertToLLVMDialect(
    ModuleOp kernel, unsigned indexBits = 64,
    function_ref<void(LLVMTypeConverter &, RewritePatternSet &)> addPatterns =
        {});

/// LLVM's code generator for one target.
class Generator {
public:
  Generator(const llvm::Triple &triple, StringRef processor,
            StringRef features);

  std::unique_ptr<llvm::Module> newModule();
  /// Returns null if `kernel`, which is in the LLVM dialect, has no such form.
  std::unique_ptr<llvm::Module> translate(ModuleOp kernel);
  /// Runs the module passes `first`, which end with a comma, and then tidies.
  void optimize(llvm::Module &module, StringRef first = "");
  std::string write(llvm::Module &module, Emit emit);

private:
  void setTarget(llvm::Module &module);

  llvm::LLVMContext context;
  std::unique_ptr<llvm::TargetMachine> machine;
};

} // namespace hc

#endif
