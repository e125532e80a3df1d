# The mathematics and the cost model, which need no MLIR.
add_library(hc_algebra STATIC
  Algebra/LinearProgram.cpp Algebra/Radices.cpp Algebra/Scheme.cpp Algebra/Winograd.cpp
  Schedule/Blocking.cpp Schedule/Cost.cpp Schedule/Pixels.cpp Schedule/Plan.cpp
  Schedule/Search.cpp)
target_include_directories(hc_algebra PUBLIC ${PROJECT_SOURCE_DIR})

hc_tablegen(hc_passes_generated Passes.td Passes.h.inc:-gen-pass-decls)

add_library(hc_compiler STATIC
  Autodiff/Autodiff.cpp Autodiff/Rules.cpp
  Codegen/Arena.cpp Codegen/Contiguity.cpp Codegen/Contraction.cpp Codegen/Epilogue.cpp
  Codegen/Evaluator.cpp Codegen/Fusion.cpp Codegen/Index.cpp Codegen/Indexing.cpp
  Codegen/KernelBuilder.cpp Codegen/Layout.cpp Codegen/LightOps.cpp Codegen/LoopNest.cpp
  Codegen/Manifest.cpp Codegen/PointwiseKernel.cpp Codegen/Program.cpp
  Codegen/Reductions.cpp Codegen/RowFetcher.cpp Codegen/Rows.cpp Codegen/Scan.cpp
  Codegen/State.cpp Codegen/Target.cpp Codegen/Vectors.cpp Codegen/Views.cpp
  Conversion/Arithmetic.cpp Conversion/Builder.cpp Conversion/Convolution.cpp
  Conversion/Fourier.cpp Conversion/Generators.cpp Conversion/HCToLinalg.cpp
  Conversion/Indexing.cpp Conversion/LayerNames.cpp Conversion/Numbers.cpp
  Conversion/Pools.cpp Conversion/Reductions.cpp Conversion/Scan.cpp Conversion/Shapes.cpp
  Conversion/Signature.cpp
  Target/Lowering.cpp
  Target/CPU/Backend.cpp Target/CPU/Cpu.cpp Target/CPU/Elementary.cpp
  Target/CPU/Finisher.cpp Target/CPU/LayerKernel.cpp Target/CPU/Link.cpp
  Target/CPU/Lowering.cpp Target/CPU/Microkernel.cpp Target/CPU/Packing.cpp
  Target/CPU/Staging.cpp Target/CPU/TransformChain.cpp
  Target/NVPTX/Backend.cpp Target/NVPTX/Copies.cpp Target/NVPTX/LayerKernel.cpp
  Target/NVPTX/Lowering.cpp Target/NVPTX/Tiles.cpp Target/NVPTX/Warp.cpp
  Training/Losses.cpp Training/Optimizer.cpp Training/Train.cpp Training/TrainingMode.cpp
  Transforms/BatchAxis.cpp Transforms/Boundary.cpp Transforms/ChooseProduct.cpp
  Transforms/ChooseSchemes.cpp Transforms/Decompose.cpp Transforms/DecomposeFourier.cpp
  Transforms/DecomposeIndexing.cpp Transforms/DecomposeLayer.cpp
  Transforms/DecomposeMatmul.cpp Transforms/DecomposeNorm.cpp Transforms/Diagonalize.cpp
  Transforms/ExpandCells.cpp Transforms/FoldBatchNorm.cpp Transforms/ImportCells.cpp
  Transforms/SliceBatch.cpp Transforms/Specialize.cpp Transforms/Term.cpp
  Drawing.cpp Pipeline.cpp Source.cpp)
hc_use_mlir(hc_compiler)
find_library(LLD_ELF lldELF REQUIRED HINTS ${LLVM_LIBRARY_DIRS})
find_library(LLD_COMMON lldCommon REQUIRED HINTS ${LLVM_LIBRARY_DIRS})
target_link_libraries(hc_compiler PUBLIC hc_dialect PRIVATE ${LLD_ELF} ${LLD_COMMON} z zstd)

# The GPU's elementary functions are libclc's, and the compiler carries them.
find_file(LIBCLC nvptx64--.bc REQUIRED PATHS /usr/lib/clc /usr/share/clc /usr/lib64/clc)
set_source_files_properties(Target/NVPTX/Lowering.cpp PROPERTIES
  COMPILE_DEFINITIONS HC_LIBCLC="${LIBCLC}" OBJECT_DEPENDS ${LIBCLC})
