// Runs passes on a model and prints the result.

#include "lib/Pipeline.h"

#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  hc::registerDialects(registry);
  hc::registerPasses();
  mlir::registerCanonicalizerPass();
  mlir::registerCSEPass();
  return mlir::asMainReturnCode(mlir::MlirOptMain(
      argc, argv,
      "Runs passes on an hc model and prints the result. For example:\n\n"
      "  hc-opt model.mlir --hc-set-algebra=dual --hc-fold-batch-norm\n",
      registry));
}
