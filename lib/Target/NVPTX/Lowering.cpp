// Lowers a program's kernels to one module of PTX.

#include "lib/Target/Lowering.h"
#include "lib/Codegen/KernelBuilder.h"
#include "lib/Target/NVPTX/Gpu.h"

#include "mlir/Conversion/NVGPUToNVVM/NVGPUToNVVM.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Threading.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Support/Base64.h"

asm(".pushsection .rodata\n"
    ".balign 4\n"
    "hcLibclcBegin: .incbin \"" HC_LIBCLC "\"\n"
    "hcLibclcEnd:\n"
    ".popsection");
extern "C" const char hcLibclcBegin[], hcLibclcEnd[];

namespace hc {
namespace {

/// OpenCL's name for the function, mangled for the op's scalar type.
std::string mangledName(Operation *op, Type scalar) {
  StringRef name = isa<math::PowFOp>(op) ? "pow" : op->getName().stripDialect();
  return ("_Z" + Twine(name.size()) + name +
          std::string(op->getNumOperands(), scalar.isF32() ? 'f' : 'd'))
      .str();
}

/// Replaces each function that the GPU has no instruction for by calls, one for
/// each lane.
void callLibrary(ModuleOp kernel) {
  kernel.walk([&](Operation *op) {
    if (!isa<math::MathDialect>(op->getDialect()) ||
        isa<math::AbsFOp, math::SqrtOp, math::CopySignOp, math::FmaOp,
            math::FloorOp, math::CeilOp, math::TruncOp, math::RoundEvenOp>(op))
      return;
    ImplicitLocOpBuilder builder(op->getLoc(), kernel.getBodyRegion());
    Type scalar = Element::of(op->getResult(0)).scalar;
    std::string name = mangledName(op, scalar);
    auto callee = kernel.lookupSymbol<func::FuncOp>(name);
    if (!callee) {
      callee = func::FuncOp::create(
          builder, name,
          builder.getFunctionType(
              SmallVector<Type>(op->getNumOperands(), scalar), scalar));
      callee.setPrivate();
    }
    builder.setInsertionPoint(op);
    auto type = dyn_cast<VectorType>(op->getResult(0).getType());
    Values results;
    for (int64_t lane = 0; lane < (type ? type.getNumElements() : 1); ++lane) {
      Values operands = op->getOperands();
      for (Value &operand : operands)
        operand =
            type ? vector::ExtractOp::create(builder, operand, lane) : operand;
      results.push_back(
          func::CallOp::create(builder, callee, operands).getResult(0));
    }
    if (type)
      results = {vector::FromElementsOp::create(builder, type, results)};
    op->replaceAllUsesWith(results);
    op->erase();
  });
}

LogicalResult convertKernel(ModuleOp kernel) {
  callLibrary(kernel);
  return convertToLLVMDialect(
      kernel, kernel->hasAttr(narrowAttr) ? 32 : 64,
      [](LLVMTypeConverter &types, RewritePatternSet &patterns) {
        types.addConversion([](nvgpu::DeviceAsyncTokenType token) {
          return IntegerType::get(token.getContext(), 32);
        });
        populateNVGPUToNVVMConversionPatterns(types, patterns);
      });
}

/// Gives the kernel the parameters of abi.h.
void wrapKernel(llvm::Module &module, size_t number, int64_t threads) {
  llvm::Function *body = module.getFunction("kernel");
  body->setLinkage(llvm::GlobalValue::InternalLinkage);
  body->addFnAttr(llvm::Attribute::AlwaysInline);
  llvm::IRBuilder<> builder(module.getContext());
  auto *entry = llvm::Function::Create(
      llvm::FunctionType::get(builder.getVoidTy(),
                              body->getFunctionType()->params().drop_front(3),
                              false),
      llvm::GlobalValue::ExternalLinkage, kernelName(number), module);
  entry->setCallingConv(llvm::CallingConv::PTX_Kernel);
  entry->addFnAttr("nvvm.maxntid", std::to_string(threads));
  // Otherwise ptxas spills a few registers to fit one more block.
  entry->addFnAttr("nvvm.minctasm", "1");
  for (llvm::Function *function : {body, entry})
    function->setConvergent();

  builder.SetInsertPoint(
      llvm::BasicBlock::Create(module.getContext(), "", entry));
  SmallVector<llvm::Value *> arguments;
  for (auto id : {llvm::Intrinsic::nvvm_read_ptx_sreg_ctaid_x,
                  llvm::Intrinsic::nvvm_read_ptx_sreg_tid_x})
    arguments.push_back(builder.CreateZExt(builder.CreateIntrinsic(id, {}),
                                           body->getArg(0)->getType()));
  llvm::Type *scratch = body->getArg(2)->getType();
  arguments.push_back(llvm::Constant::getNullValue(scratch));
  if (scratch->getPointerAddressSpace() == sharedAddressSpace) {
    // Only an external array is dynamic shared memory.
    auto *shared = new llvm::GlobalVariable(
        module, llvm::ArrayType::get(builder.getInt8Ty(), 0), false,
        llvm::GlobalValue::ExternalLinkage, nullptr, "hc_shared", nullptr,
        llvm::GlobalValue::NotThreadLocal, sharedAddressSpace);
    shared->setAlignment(llvm::Align(gpuVectorBytes));
    arguments.back() = shared;
  }
  for (llvm::Argument &argument : entry->args()) {
    argument.addAttr(llvm::Attribute::NoAlias);
    arguments.push_back(&argument);
  }
  builder.CreateCall(body, arguments);
  builder.CreateRetVoid();
}

LogicalResult linkLibrary(Location loc, llvm::Module &module) {
  auto isMissing = [](const llvm::Function &function) {
    return function.isDeclaration() && !function.isIntrinsic();
  };
  if (llvm::none_of(module, isMissing))
    return success();
  std::unique_ptr<llvm::Module> library =
      llvm::cantFail(llvm::getLazyBitcodeModule(
          {StringRef(hcLibclcBegin, hcLibclcEnd - hcLibclcBegin), "libclc"},
          module.getContext()));
  library->setTargetTriple(module.getTargetTriple());
  library->setDataLayout(module.getDataLayout());
  if (llvm::Linker::linkModules(module, std::move(library),
                                llvm::Linker::LinkOnlyNeeded))
    return failure();
  for (llvm::GlobalValue &value : module.global_values())
    if (!value.isDeclaration() && !value.getName().starts_with("hc_"))
      value.setLinkage(llvm::GlobalValue::InternalLinkage);
  for (llvm::Function &function : module) {
    function.removeFnAttr("target-features");
    if (isMissing(function))
      return emitError(loc, "libclc lacks ") << function.getName();
  }
  return success();
}

} // namespace

FailureOr<std::string>
lowerForGpu(Location loc, MutableArrayRef<OwningOpRef<ModuleOp>> kernels,
            const Chip &chip, bool asLLVM, bool embedBitcode) {
  if (failed(
          failableParallelForEach(loc.getContext(), kernels, [](auto &kernel) {
            return convertKernel(*kernel);
          })))
    return failure();
  Generator generator(llvm::Triple("nvptx64-nvidia-cuda"), chip.name(),
                      "+ptx" + std::to_string(ptxVersion));
  std::unique_ptr<llvm::Module> all = generator.newModule();
  llvm::Linker linker(*all);
  for (auto [number, kernel] : llvm::enumerate(kernels)) {
    std::unique_ptr<llvm::Module> module = generator.translate(*kernel);
    if (!module)
      return failure();
    wrapKernel(*module, number,
               (*kernel)->getAttrOfType<IntegerAttr>(threadsAttr).getInt());
    if (linker.linkInModule(std::move(module)))
      return failure();
  }
  if (failed(linkLibrary(loc, *all)))
    return failure();
  generator.optimize(*all, "always-inline,globaldce,");

  std::string bitcode;
  llvm::raw_string_ostream stream(bitcode);
  if (embedBitcode && !asLLVM)
    llvm::WriteBitcodeToFile(*all, stream);
  std::string text =
      generator.write(*all, asLLVM ? Emit::LLVM : Emit::Assembly);
  return bitcode.empty()
             ? text
             : text + "// bitcode: " + llvm::encodeBase64(bitcode) + "\n";
}

} // namespace hc
