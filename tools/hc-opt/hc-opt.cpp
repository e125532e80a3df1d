// Runs passes on a model and prints the result.

#include "lib/Pipeline.h"
#include "tools/Files.h"

#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"
#include "llvm/Support/InitLLVM.h"

int main(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  mlir::DialectRegistry registry;
  hc::registerDialects(registry);
  hc::registerPasses();
  mlir::registerCanonicalizerPass();
  mlir::registerCSEPass();
  llvm::cl::SetVersionPrinter(
      [](llvm::raw_ostream &os) { os << "hc-opt " HC_VERSION "\n"; });
  auto [input, output] = mlir::registerAndParseCLIOptions(
      argc, argv,
      "Runs passes on an hc model and prints the result. For example:\n\n"
      "  hc-opt model.mlir --hc-set-algebra=dual --hc-fold-batch-norm\n",
      registry);

  auto source = hc::readSource(input);
  if (!source)
    return 1;
  // The output is written only once all has gone well, and by rename.
  std::string text;
  llvm::raw_string_ostream stream(text);
  if (failed(mlir::MlirOptMain(stream, std::move(source), registry,
                               mlir::MlirOptMainConfig::createFromCLOptions())))
    return 1;
  return hc::writeOutput(output, text);
}
