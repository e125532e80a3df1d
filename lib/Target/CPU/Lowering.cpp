// Lowers kernels to LLVM and on to machine code, each apart and all in
// parallel.

#include "hc/abi.h"
#include "lib/Target/CPU/Backend.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/Math/Transforms/Passes.h"
#include "mlir/IR/Threading.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/Linker/Linker.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

namespace hc {
namespace {

/// Kernels come with their loops unrolled and vectorised, so they need only
/// tidying. LLVM's -O2 would take several times as long, for the same code.
constexpr StringLiteral cleanup =
    "function(instsimplify,early-cse<memssa>,instcombine<no-verify-fixpoint>,"
    "simplifycfg,loop-mssa(loop-rotate,licm),early-cse,simplifycfg)";

std::string kernelName(size_t number) {
  return "hc_kernel" + std::to_string(number);
}

LogicalResult convertToLLVMDialect(ModuleOp module) {
  MLIRContext *context = module.getContext();
  if (failed(verify(module)))
    return failure();
  RewritePatternSet approximations(context);
  populateMathPolynomialApproximationPatterns(
      approximations, [](StringRef name) { return name == "exp"; });
  walkAndApplyPatterns(module, std::move(approximations));

  LowerToLLVMOptions options(context);
  options.useBarePtrCallConv = true;
  LLVMTypeConverter types(context, options);
  RewritePatternSet patterns(context);
  populateSCFToControlFlowConversionPatterns(patterns);
  populateVectorToLLVMConversionPatterns(types, patterns);
  populateFinalizeMemRefToLLVMConversionPatterns(types, patterns);
  populateMathToLLVMConversionPatterns(types, patterns);
  arith::populateArithToLLVMConversionPatterns(types, patterns);
  cf::populateControlFlowToLLVMConversionPatterns(types, patterns);
  populateFuncToLLVMConversionPatterns(types, patterns);
  LLVMConversionTarget target(*context);
  target.addLegalOp<ModuleOp>();
  return applyFullConversion(module, target, std::move(patterns));
}

llvm::FunctionType *kernelType(llvm::LLVMContext &context) {
  llvm::IRBuilder<> builder(context);
  return llvm::FunctionType::get(builder.getVoidTy(),
                                 {builder.getPtrTy(), builder.getPtrTy(),
                                  builder.getInt64Ty(), builder.getInt64Ty()},
                                 false);
}

llvm::Function *declareKernel(llvm::Module &module, size_t number) {
  auto *function = llvm::Function::Create(kernelType(module.getContext()),
                                          llvm::GlobalValue::ExternalLinkage,
                                          kernelName(number), module);
  function->setVisibility(llvm::GlobalValue::HiddenVisibility);
  return function;
}

/// Gives the kernel the signature of abi.h. Its body stays a function, whose
/// arguments can promise not to alias.
void wrapKernel(llvm::Module &module, size_t number, const Cpu &cpu) {
  llvm::Function *body = module.getFunction("kernel"),
                 *entry = declareKernel(module, number);
  body->setName(kernelName(number) + "_body");
  body->setLinkage(llvm::GlobalValue::InternalLinkage);
  body->addFnAttr("tune-cpu", cpu.tuning);
  llvm::IRBuilder<> builder(
      llvm::BasicBlock::Create(module.getContext(), "", entry));
  SmallVector<llvm::Value *> arguments = {entry->getArg(2), entry->getArg(3),
                                          entry->getArg(1)};
  for (unsigned i = 0; arguments.size() < body->arg_size(); ++i)
    arguments.push_back(builder.CreateLoad(
        builder.getPtrTy(),
        builder.CreateConstGEP1_32(builder.getPtrTy(), entry->getArg(0), i)));
  for (llvm::Argument &argument : llvm::drop_begin(body->args(), 2))
    argument.addAttr(llvm::Attribute::NoAlias);
  builder.CreateCall(body, arguments)->setTailCall();
  builder.CreateRetVoid();
}

void addTable(llvm::Module &module, StringRef manifest, size_t kernels) {
  llvm::IRBuilder<> builder(module.getContext());
  auto global = [&](llvm::Constant *value, StringRef name, bool exported) {
    return new llvm::GlobalVariable(module, value->getType(), true,
                                    exported
                                        ? llvm::GlobalValue::ExternalLinkage
                                        : llvm::GlobalValue::PrivateLinkage,
                                    value, name);
  };
  SmallVector<llvm::Constant *> functions;
  for (size_t i = 0; i < kernels; ++i)
    functions.push_back(declareKernel(module, i));
  llvm::Constant *text =
      llvm::ConstantDataArray::getString(module.getContext(), manifest);
  llvm::Constant *list = llvm::ConstantArray::get(
      llvm::ArrayType::get(builder.getPtrTy(), kernels), functions);
  global(llvm::ConstantStruct::getAnon(
             {builder.getInt64(HC_ABI_VERSION), global(text, "manifest", false),
              builder.getInt64(kernels), global(list, "kernels", false)}),
         HC_MODEL_SYMBOL, true);
}

/// What one thread needs to generate code.
class Generator {
public:
  explicit Generator(const Cpu &cpu) : cpu(cpu) {
    llvm::Triple triple(cpu.arch + "-unknown-linux-gnu");
    std::string error, features;
    for (StringRef feature : cpu.features)
      features += (features.empty() ? "+" : ",+") + feature.str();
    machine.reset(
        llvm::TargetRegistry::lookupTarget(triple, error)
            ->createTargetMachine(triple, triple.isX86() ? "x86-64" : "generic",
                                  features, {}, llvm::Reloc::PIC_));
  }

  std::unique_ptr<llvm::Module> newModule() {
    auto module = std::make_unique<llvm::Module>("model", context);
    setTarget(*module);
    return module;
  }

  std::unique_ptr<llvm::Module> lower(ModuleOp kernel, size_t number) {
    if (failed(convertToLLVMDialect(kernel)))
      return nullptr;
    std::unique_ptr<llvm::Module> module =
        translateModuleToLLVMIR(kernel, context);
    if (!module)
      return nullptr;
    setTarget(*module);
    wrapKernel(*module, number, cpu);
    optimize(*module);
    return module;
  }

  std::string write(llvm::Module &module, Emit emit) {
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

private:
  void setTarget(llvm::Module &module) {
    module.setTargetTriple(machine->getTargetTriple());
    module.setDataLayout(machine->createDataLayout());
  }

  void optimize(llvm::Module &module) {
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
    llvm::cantFail(builder.parsePassPipeline(passes, cleanup));
    passes.run(module, modules);
  }

  const Cpu &cpu;
  llvm::LLVMContext context;
  std::unique_ptr<llvm::TargetMachine> machine;
};

} // namespace

FailureOr<std::string> compileProgram(Location loc, Program &program,
                                      StringRef manifest, const Cpu &cpu,
                                      Emit emit) {
  llvm::InitializeAllTargets();
  llvm::InitializeAllTargetMCs();
  llvm::InitializeAllAsmPrinters();
  size_t count = program.kernels.size();
  Generator generator(cpu);
  std::unique_ptr<llvm::Module> table = generator.newModule();
  addTable(*table, manifest, count);

  if (emit != Emit::Shared) {
    for (auto [number, kernel] : llvm::enumerate(program.kernels)) {
      std::unique_ptr<llvm::Module> module = generator.lower(*kernel, number);
      if (!module || llvm::Linker::linkModules(*table, std::move(module)))
        return failure();
    }
    return generator.write(*table, emit);
  }

  std::vector<std::string> objects(count);
  if (failed(failableParallelForEachN(
          loc.getContext(), 0, count, [&](size_t number) {
            Generator own(cpu);
            std::unique_ptr<llvm::Module> module =
                own.lower(*program.kernels[number], number);
            if (module)
              objects[number] = own.write(*module, Emit::Object);
            return success(module != nullptr);
          })))
    return failure();
  objects.push_back(generator.write(*table, Emit::Object));
  return linkShared(loc, objects,
                    generator.write(*generator.newModule(), Emit::Object));
}

} // namespace hc
