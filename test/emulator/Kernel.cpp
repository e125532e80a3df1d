#include "Kernel.h"

#include "Retarget.h"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/ExecutionEngine/Orc/CompileUtils.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/Support/Base64.h>
#include <llvm/Support/TargetSelect.h>

using namespace llvm;

namespace hc::emulator {
namespace {

/// About how many times as long an optimised compilation takes.
constexpr int optimizationCost = 8;

const ExitOnError orExit("emulator: ", 70);

struct Host {
  Host() {
    InitializeNativeTarget();
    InitializeNativeTargetAsmPrinter();
    jit = orExit(orc::LLJITBuilder().create());
    auto builder = orExit(orc::JITTargetMachineBuilder::detectHost());
    builder.setRelocationModel(Reloc::PIC_).setCodeModel(CodeModel::Small);
    builder.getOptions().AllowFPOpFusion = FPOpFusion::Strict;
    for (auto level : {CodeGenOptLevel::None, CodeGenOptLevel::Less})
      machines.push_back(
          orExit(builder.setCodeGenOptLevel(level).createTargetMachine()));
  }

  std::unique_ptr<orc::LLJIT> jit;
  std::vector<std::unique_ptr<TargetMachine>> machines;
  int entries = 0;
};

std::unique_ptr<Module> openLazily(const std::vector<char> &bitcode,
                                   LLVMContext &context) {
  StringRef bytes(bitcode.data(), bitcode.size());
  return orExit(getLazyBitcodeModule({bytes, "bitcode"}, context));
}

} // namespace

void Kernel::compile(bool optimize) {
  static Host &host = *new Host;
  Clock::time_point start = Clock::now();
  LLVMContext context;
  std::unique_ptr<Module> module = openLazily(*bitcode, context);
  TargetMachine &machine = *host.machines[optimize];
  std::string entry = "entry" + std::to_string(host.entries++);
  block.meets = retarget(*module, name, entry, machine);
  orExit(
      host.jit->addObjectFile(orExit(orc::SimpleCompiler(machine)(*module))));
  block.code = orExit(host.jit->lookup(entry)).toPtr<void(void *const *)>();
  isOptimized = optimize;
  compileTime = Clock::now() - start;
}

void Kernel::launch(unsigned blocks, unsigned threads, size_t sharedBytes,
                    void *const *arguments) {
  if (!block.code)
    compile(/*optimize=*/false);
  block.kernel = name;
  block.arguments = arguments;
  block.threads = threads;
  block.sharedBytes = sharedBytes;
  // Backwards, so that a block that writes into the next one's results shows.
  for (unsigned done = 0; done < blocks; ++done) {
    block.index = blocks - 1 - done;
    Clock::time_point start = Clock::now();
    run(block);
    Clock::duration time = Clock::now() - start;
    runTime += time;
    // The first block also pays for page faults, so it predicts nothing.
    Clock::duration expected = runTime + time * (done > 0 ? block.index : 0);
    if (!isOptimized && expected > 2 * optimizationCost * compileTime)
      compile(/*optimize=*/true);
  }
}

Kernels loadKernels(std::string_view encoded) {
  auto bitcode = std::make_shared<std::vector<char>>();
  orExit(decodeBase64(encoded, *bitcode));
  LLVMContext context;
  std::unique_ptr<Module> module = openLazily(*bitcode, context);
  Kernels kernels;
  for (Function &function : *module)
    if (function.getCallingConv() == CallingConv::PTX_Kernel) {
      std::string name = function.getName().str();
      kernels[name] =
          std::make_shared<Kernel>(bitcode, name, function.arg_size());
    }
  return kernels;
}

} // namespace hc::emulator
