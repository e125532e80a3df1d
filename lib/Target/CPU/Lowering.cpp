// Lowers kernels to LLVM and on to machine code, each apart and all in
// parallel.

#include "lib/Target/Lowering.h"
#include "hc/abi.h"
#include "lib/Target/CPU/Backend.h"

#include "mlir/IR/Threading.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/Linker/Linker.h"

namespace hc {
namespace {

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

void addTable(llvm::Module &module, StringRef manifest, StringRef ptx,
              size_t kernels) {
  llvm::IRBuilder<> builder(module.getContext());
  auto global = [&](llvm::Constant *value, StringRef name, bool exported) {
    return new llvm::GlobalVariable(module, value->getType(), true,
                                    exported
                                        ? llvm::GlobalValue::ExternalLinkage
                                        : llvm::GlobalValue::PrivateLinkage,
                                    value, name);
  };
  auto text = [&](StringRef value, StringRef name) {
    return global(
        llvm::ConstantDataArray::getString(module.getContext(), value), name,
        false);
  };
  llvm::Constant *list = llvm::Constant::getNullValue(builder.getPtrTy()),
                 *source = list;
  if (ptx.empty()) {
    SmallVector<llvm::Constant *> functions;
    for (size_t i = 0; i < kernels; ++i)
      functions.push_back(declareKernel(module, i));
    list = global(
        llvm::ConstantArray::get(
            llvm::ArrayType::get(builder.getPtrTy(), kernels), functions),
        "kernels", false);
  } else {
    source = text(ptx, "ptx");
  }
  global(llvm::ConstantStruct::getAnon(
             {builder.getInt64(HC_ABI_VERSION), text(manifest, "manifest"),
              builder.getInt64(kernels), list, source}),
         HC_MODEL_SYMBOL, true);
}

Generator generatorFor(const Cpu &cpu) {
  llvm::Triple triple(cpu.arch + "-unknown-linux-gnu");
  std::string features;
  for (StringRef feature : cpu.features)
    features += (features.empty() ? "+" : ",+") + feature.str();
  return {triple, triple.isX86() ? "x86-64" : "generic", features};
}

std::unique_ptr<llvm::Module> lower(Generator &generator, ModuleOp kernel,
                                    size_t number, const Cpu &cpu) {
  expandElementaryFunctions(kernel, cpu);
  if (failed(convertToLLVMDialect(kernel)))
    return nullptr;
  std::unique_ptr<llvm::Module> module = generator.translate(kernel);
  if (module) {
    wrapKernel(*module, number, cpu);
    generator.optimize(*module, "function(lower-expect),");
  }
  return module;
}

} // namespace

FailureOr<std::string>
compileModel(Location loc, MutableArrayRef<OwningOpRef<ModuleOp>> kernels,
             StringRef manifest, StringRef ptx, const Cpu &cpu, Emit emit) {
  Generator generator = generatorFor(cpu);
  std::unique_ptr<llvm::Module> table = generator.newModule();
  addTable(*table, manifest, ptx, kernels.size());
  if (!ptx.empty())
    kernels = {};

  if (emit != Emit::Shared) {
    for (auto [number, kernel] : llvm::enumerate(kernels)) {
      std::unique_ptr<llvm::Module> module =
          lower(generator, *kernel, number, cpu);
      if (!module || llvm::Linker::linkModules(*table, std::move(module)))
        return failure();
    }
    return generator.write(*table, emit);
  }

  std::vector<std::string> objects(kernels.size());
  if (failed(failableParallelForEachN(
          loc.getContext(), 0, kernels.size(), [&](size_t number) {
            Generator own = generatorFor(cpu);
            std::unique_ptr<llvm::Module> module =
                lower(own, *kernels[number], number, cpu);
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
