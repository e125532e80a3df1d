# The mathematics and the cost model, which need no MLIR.
add_library(hc_algebra STATIC
  Algebra/LinearProgram.cpp Algebra/Scheme.cpp Algebra/Winograd.cpp
  Schedule/Blocking.cpp Schedule/Cost.cpp Schedule/Tiling.cpp)
target_include_directories(hc_algebra PUBLIC ${PROJECT_SOURCE_DIR})

hc_tablegen(hc_passes_generated Passes.td Passes.h.inc:-gen-pass-decls)

add_library(hc_compiler STATIC
  Transforms/BatchAxis.cpp Transforms/SliceBatch.cpp
  Transforms/ChooseProduct.cpp Transforms/ChooseSchemes.cpp
  Transforms/Diagonalize.cpp Transforms/ExpandCells.cpp
  Transforms/FoldBatchNorm.cpp Transforms/Specialize.cpp
  Conversion/Arithmetic.cpp Conversion/Signature.cpp Conversion/Builder.cpp
  Conversion/Convolution.cpp Conversion/Decompose.cpp Conversion/HCToLinalg.cpp
  Conversion/Reductions.cpp Conversion/Shapes.cpp
  Codegen/Arena.cpp Codegen/Contraction.cpp Codegen/Evaluator.cpp
  Codegen/Fusion.cpp Codegen/Index.cpp Codegen/KernelBuilder.cpp
  Codegen/Layout.cpp Codegen/Manifest.cpp Codegen/Program.cpp Codegen/Vectors.cpp Codegen/Views.cpp
  Target/CPU/Backend.cpp Target/CPU/Finisher.cpp
  Target/CPU/LayerKernel.cpp Target/CPU/Packing.cpp Target/CPU/Cpu.cpp
  Target/CPU/Link.cpp Target/CPU/Lowering.cpp Target/CPU/Microkernel.cpp
  Target/CPU/PointwiseKernel.cpp Target/CPU/TransformChain.cpp
  Pipeline.cpp)
hc_use_mlir(hc_compiler)
find_library(LLD_ELF lldELF REQUIRED HINTS ${LLVM_LIBRARY_DIRS})
find_library(LLD_COMMON lldCommon REQUIRED HINTS ${LLVM_LIBRARY_DIRS})
target_link_libraries(hc_compiler PUBLIC hc_dialect PRIVATE ${LLD_ELF} ${LLD_COMMON} z zstd)
