// The whole compiler. Only this file's source knows the order of the passes.

#ifndef HC_PIPELINE_H
#define HC_PIPELINE_H

#include "lib/Passes.h"
#include "lib/Target/NVPTX/Gpu.h"

namespace hc {

struct CompileOptions {
  SpecializeOptions model;
  std::optional<TrainOptions> training;
  /// The inputs and parameters whose gradients a `backward` entry gives.
  SmallVector<std::string> backward;
  ChooseSchemesOptions schemes;
  GpuOptions gpu;
  bool foldBatchNorm = true, diagonalize = true;
  Emit emit = Emit::Shared;
  /// Receives each layer's choices.
  raw_ostream *explanation = nullptr;
};

/// The dialects that a model may use on its way through the compiler.
void registerDialects(DialectRegistry &registry);

/// Compiles a description, a graph or the graph's linalg form, and returns the
/// contents of the output file. Reports errors as diagnostics.
FailureOr<std::string> compile(ModuleOp module, const CompileOptions &options);

} // namespace hc

#endif
