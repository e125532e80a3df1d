#include "Retarget.h"

#include "Block.h"
#include "Intrinsics.h"

#include <dlfcn.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Transforms/IPO/GlobalDCE.h>
#include <llvm/Transforms/Instrumentation/AddressSanitizer.h>
#include <llvm/Transforms/Scalar/SROA.h>

using namespace llvm;

namespace hc::emulator {
namespace {

bool hasSanitizer() { return dlsym(RTLD_DEFAULT, "__asan_init") != nullptr; }

template <typename Pass> void runPass(Module &module, Pass pass) {
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager components;
  ModuleAnalysisManager modules;
  PassBuilder builder;
  builder.registerModuleAnalyses(modules);
  builder.registerFunctionAnalyses(functions);
  builder.crossRegisterProxies(loops, functions, components, modules);
  pass.run(module, modules);
}

Constant *addressOf(const void *address, Type *pointer) {
  return ConstantExpr::getIntToPtr(
      ConstantInt::get(Type::getInt64Ty(pointer->getContext()),
                       reinterpret_cast<uintptr_t>(address)),
      pointer);
}

void keepOnly(Module &module, Function &kernel, StringRef entryName) {
  for (Function &function : module)
    if (&function != &kernel &&
        function.getCallingConv() == CallingConv::PTX_Kernel)
      function.deleteBody();
  if (Error error = module.materializeAll())
    fault("damaged bitcode: ", toString(std::move(error)));
  for (GlobalObject &object : module.global_objects())
    if (!object.isDeclaration()) {
      object.setLinkage(GlobalValue::InternalLinkage);
      object.setComdat(nullptr);
    }

  IRBuilder<> builder(module.getContext());
  Function *entry = Function::Create(
      FunctionType::get(builder.getVoidTy(), builder.getPtrTy(), false),
      GlobalValue::ExternalLinkage, entryName, module);
  builder.SetInsertPoint(BasicBlock::Create(module.getContext(), "", entry));
  SmallVector<Value *> arguments;
  for (Argument &parameter : kernel.args())
    arguments.push_back(builder.CreateLoad(
        parameter.getType(),
        builder.CreateConstGEP1_32(builder.getPtrTy(), entry->getArg(0),
                                   parameter.getArgNo())));
  kernel.setCallingConv(CallingConv::C);
  builder.CreateCall(&kernel, arguments);
  builder.CreateRetVoid();
  runPass(module, GlobalDCEPass());
}

void bindGlobals(Module &module) {
  for (GlobalVariable &global : make_early_inc_range(module.globals())) {
    if (global.getName() == "hc_shared" && global.isDeclaration()) {
      global.replaceAllUsesWith(addressOf(sharedMemory(), global.getType()));
      global.eraseFromParent();
    } else if (!global.isConstant() || global.isDeclaration()) {
      fault("unknown variable ", global.getName().str());
    } else {
      GlobalValue::SanitizerMetadata exempt;
      exempt.NoAddress = true;
      global.setSanitizerMetadata(exempt);
    }
  }
}

class FunctionRewriter {
public:
  FunctionRewriter(Function &function, int &sites, bool &meets)
      : function(function), builder(&function.getEntryBlock().front()),
        sites(sites), meets(meets) {}

  void rewrite() {
    SmallVector<Instruction *> original(
        make_pointer_range(instructions(function)));
    Type *words = ArrayType::get(builder.getInt64Ty(), 8);
    operands = builder.CreateAlloca(words);
    result = builder.CreateAlloca(words);
    strayBits = builder.CreateAlloca(builder.getInt64Ty());
    builder.CreateStore(builder.getInt64(0), strayBits);
    for (Instruction *instruction : original) {
      builder.SetInsertPoint(instruction);
      // The bits must not depend on how far the host optimises.
      if (isa<FPMathOperator>(instruction))
        instruction->copyFastMathFlags(FastMathFlags());
      if (auto *load = dyn_cast<LoadInst>(instruction))
        rewriteAccess(*load);
      else if (auto *store = dyn_cast<StoreInst>(instruction))
        rewriteAccess(*store);
      else if (auto *call = dyn_cast<CallInst>(instruction))
        rewriteCall(*call);
      else if (isa<ReturnInst>(instruction))
        callHost(checkAlignment, {loadStrayBits()});
    }
  }

private:
  Value *loadStrayBits() {
    return builder.CreateLoad(builder.getInt64Ty(), strayBits);
  }

  template <typename Signature>
  void callHost(Signature *callee, ArrayRef<Value *> arguments) {
    auto types =
        map_to_vector(arguments, [](Value *value) { return value->getType(); });
    builder.CreateCall(
        FunctionType::get(builder.getVoidTy(), types, false),
        addressOf(reinterpret_cast<const void *>(callee), builder.getPtrTy()),
        arguments);
  }

  /// One check at the end compiles much faster than a branch at each access.
  template <typename Access> void rewriteAccess(Access &access) {
    // AddressSanitizer passes over all other address spaces.
    Value *pointer = builder.CreateAddrSpaceCast(access.getPointerOperand(),
                                                 builder.getPtrTy());
    access.setOperand(Access::getPointerOperandIndex(), pointer);
    if (access.getAlign() <= 4)
      return;
    Value *stray =
        builder.CreateAnd(builder.CreatePtrToInt(pointer, builder.getInt64Ty()),
                          access.getAlign().value() - 1);
    builder.CreateStore(builder.CreateOr(loadStrayBits(), stray), strayBits);
    access.setAlignment(Align(4));
  }

  void rewriteCall(CallInst &call) {
    Function *callee = call.getCalledFunction();
    if (!callee)
      fault("inline assembly or an indirect call in ",
            function.getName().str());
    if (!callee->isDeclaration())
      return call.setAttributes({});
    if (!callee->getIntrinsicID())
      fault("unknown function ", callee->getName().str());
    if (callee->getIntrinsicID() == llvm::Intrinsic::fmuladd)
      return call.setCalledFunction(llvm::Intrinsic::getOrInsertDeclaration(
          function.getParent(), llvm::Intrinsic::fma, call.getType()));
    if (callee->isTargetIntrinsic())
      rewriteIntrinsic(call);
  }

  void rewriteIntrinsic(CallInst &call) {
    Intrinsic intrinsic =
        findIntrinsic(llvm::Intrinsic::getBaseName(call.getIntrinsicID()));
    meets |= intrinsic.meets;
    auto *fields =
        StructType::get(call.getContext(), call.getFunctionType()->params());
    for (auto [index, value] : enumerate(call.args()))
      builder.CreateStore(value,
                          builder.CreateStructGEP(fields, operands, index));
    callHost(intrinsic.function, {operands, result, builder.getInt32(sites++)});
    if (!call.getType()->isVoidTy())
      call.replaceAllUsesWith(builder.CreateLoad(call.getType(), result));
    call.eraseFromParent();
  }

  Function &function;
  IRBuilder<> builder;
  int &sites;
  bool &meets;
  Value *operands = nullptr;
  Value *result = nullptr;
  Value *strayBits = nullptr;
};

} // namespace

bool retarget(Module &module, StringRef kernel, StringRef entry,
              TargetMachine &host) {
  keepOnly(module, *module.getFunction(kernel), entry);
  module.setTargetTriple(host.getTargetTriple());
  module.setDataLayout(host.createDataLayout());
  bindGlobals(module);
  int sites = 0;
  bool meets = false;
  for (Function &function : module) {
    if (function.isDeclaration())
      continue;
    // They name the chip, and promise what holds only between real threads.
    function.setAttributes({});
    function.addFnAttr(Attribute::NoUnwind);
    if (hasSanitizer())
      function.addFnAttr(Attribute::SanitizeAddress);
    FunctionRewriter(function, sites, meets).rewrite();
  }
  runPass(module, createModuleToFunctionPassAdaptor(
                      SROAPass(SROAOptions::PreserveCFG)));
  if (hasSanitizer())
    runPass(module,
            AddressSanitizerPass(
                {.UseAfterReturn = AsanDetectStackUseAfterReturnMode::Never},
                /*UseGlobalGC=*/false, /*UseOdrIndicator=*/false,
                AsanDtorKind::None, AsanCtorKind::None));
  return meets;
}

} // namespace hc::emulator
