#include "lib/Target/Lowering.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/TargetSelect.h"

namespace hc {

/// Kernels come with their loops unrolled and vectorised, so they need only
/// tidying. LLVM's -O2 would take several times as long, for the same code.
static constexpr StringLiteral cleanup =
    "function(instsimplify,early-cse<memssa>,instcombine<no-verify-fixpoint>,"
    "simplifycfg,loop-mssa(loop-rotate,licm),early-cse,simplifycfg)";

std::string kernelName(size_t number) {
  return "hc_kernel" + std::to_string(number);
}

LogicalResult convertToLLVMDialect(
    ModuleOp module, unsigned indexBits,
    function_ref<void(LLVMTypeConverter &, RewritePatternSet &)> addPatterns) {
  MLIRContext *context = module.getContext();
  if (failed(verify(module)))
    return failure();
  LowerToLLVMOptions options(context);
  options.useBarePtrCallConv = true;
  options.overrideIndexBitwidth(indexBits);
  LLVMTypeConverter types(context, options);
  RewritePatternSet patterns(context);
  populateSCFToControlFlowConversionPatterns(patterns);
  populateVectorToLLVMConversionPatterns(types, patterns);
  populateFinalizeMemRefToLLVMConversionPatterns(types, patterns);
  populateMathToLLVMConversionPatterns(types, patterns);
  arith::populateArithToLLVMConversionPatterns(types, patterns);
  cf::populateControlFlowToLLVMConversionPatterns(types, patterns);
  populateFuncToLLVMConversionPatterns(types, patterns);
  if (addPatterns)
    addPatterns(types, patterns);
  LLVMConversionTarget target(*context);
  target.addLegalOp<ModuleOp>();
  target.addLegalDialect("nvvm");
  return applyFullConversion(module, target, std::move(patterns));
}

Generator::Generator(const llvm::Triple &triple, StringRef processor,
                     StringRef features) {
  static std::once_flag once;
  std::call_once(once, [] {
    llvm::InitializeAllTargets();
    llvm::InitializeAllTargetMCs();
    llvm::InitializeAllAsmPrinters();
  });
  std::string error;
  machine.reset(llvm::TargetRegistry::lookupTarget(triple, error)
                    ->createTargetMachine(triple, processor, features, {},
                                          llvm::Reloc::PIC_));
}

std::unique_ptr<llvm::Module> Generator::newModule() {
  auto module = std::make_unique<llvm::Module>("model", context);
  setTarget(*module);
  return module;
}

std::unique_ptr<llvm::Module> Generator::translate(ModuleOp kernel) {
  std::unique_ptr<llvm::Module> module =
      translateModuleToLLVMIR(kernel, context);
  if (module)
    setTarget(*module);
  return module;
}

std::string Generator::write(llvm::Module &module, Emit emit) {
  SmallString<0> bytes;
  llvm::raw_svector_ostream stream(bytes);
  if (emit == Emit::LLVM) {
    stream << module;
  } else {
    llvm::legacy::PassManager passes;
    machine->addPassesToEmitFile(passes, stream, nullptr,
                                 emit == Emit::Assembly
                                     ? llvm::CodeGenFileType::AssemblyFile
                                     : llvm::CodeGenFileType::ObjectFile);
    passes.run(module);
  }
  return std::string(bytes);
}

void Generator::setTarget(llvm::Module &module) {
  module.setTargetTriple(machine->getTargetTriple());
  module.setDataLayout(machine->createDataLayout());
}

void Generator::optimize(llvm::Module &module, StringRef first) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager calls;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(machine.get());
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(calls);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, calls, modules);
  llvm::ModulePassManager passes;
  llvm::cantFail(builder.parsePassPipeline(passes, (first + cleanup).str()));
  passes.run(module, modules);
}

} // namespace hc
