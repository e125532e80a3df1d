// One warp's products. In PTX's m16n8k8, the thread at lane 4q + m holds
//
//   data     rows q and q + 8, at depths m and m + 4
//   weights  column q,         at depths m and m + 4
//   sums     rows q and q + 8, in columns 2m and 2m + 1

#include "lib/Target/NVPTX/Kernels.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace hc {
namespace {

/// The depths that the ordinary cores take in one iteration.
constexpr int64_t unrolledSteps = 4;
/// In registers.
constexpr int64_t maxUnrolledSums = 48;

/// The registers of a fragment for the tensor cores.
struct Factor {
  Values high, low;
};

Values scalarsOf(KernelBuilder &builder, Value vector) {
  Values scalars;
  for (int64_t i = 0; i < cast<VectorType>(vector.getType()).getDimSize(0); ++i)
    scalars.push_back(vector::ExtractOp::create(builder, vector, i));
  return scalars;
}

/// The tensor cores ignore the last 13 bits of a number. `low` has those bits.
Factor prepare(KernelBuilder &builder, Value fragment, Multiplier multiplier) {
  Type bits = builder.getI32Type();
  Factor factor;
  for (Value x : scalarsOf(builder, fragment)) {
    if (multiplier == Multiplier::Tf32) {
      factor.high.push_back(
          LLVM::CallIntrinsicOp::create(
              builder, bits, builder.getStringAttr("llvm.nvvm.f2tf32.rna"), x)
              .getResult(0));
      continue;
    }
    Value high = arith::AndIOp::create(
        builder, arith::BitcastOp::create(builder, bits, x),
        arith::ConstantIntOp::create(builder, bits, -(1 << 13)));
    Value low = arith::SubFOp::create(
        builder, x, arith::BitcastOp::create(builder, x.getType(), high));
    factor.high.push_back(high);
    factor.low.push_back(arith::BitcastOp::create(builder, bits, low));
  }
  return factor;
}

Values mma(KernelBuilder &builder, ValueRange a, ValueRange b,
           ValueRange sums) {
  auto type = LLVM::LLVMStructType::getLiteral(
      builder.getContext(), llvm::to_vector(sums.getTypes()));
  Value results = NVVM::MmaOp::create(
      builder, type, a, b, sums, {mmaRows, mmaColumns, mmaDepth}, std::nullopt,
      std::nullopt, std::array{NVVM::MMATypes::tf32, NVVM::MMATypes::tf32},
      std::array{NVVM::MMALayout::row, NVVM::MMALayout::col});
  return llvm::to_vector_of<Value>(
      llvm::map_range(llvm::seq(int64_t(sums.size())), [&](int64_t i) {
        return LLVM::ExtractValueOp::create(builder, results, i);
      }));
}

/// The tensor cores round their sums towards zero, which would add up along the
/// depth. So exact products start from zero, and the ordinary cores add them.
void addProduct(KernelBuilder &builder, const Factor &a, const Factor &b,
                Value &upper, Value &lower) {
  Values sums = scalarsOf(builder, upper);
  sums.append(scalarsOf(builder, lower));
  if (a.low.empty()) {
    sums = mma(builder, a.high, b.high, sums);
  } else {
    Values part(sums.size(),
                arith::ConstantOp::create(builder, builder.getF32FloatAttr(0)));
    part = mma(builder, a.low, b.high, part);
    part = mma(builder, a.high, b.low, part);
    part = mma(builder, a.high, b.high, part);
    for (auto [sum, term] : llvm::zip(sums, part))
      sum = arith::AddFOp::create(builder, sum, term);
  }
  builder.lanes = 2;
  upper = builder.perLane([&](int64_t i) { return sums[i]; });
  lower = builder.perLane([&](int64_t i) { return sums[2 + i]; });
}

/// Repeats on `arguments` the sum of a body's arguments that `scalar` is.
Value replay(KernelBuilder &builder, Value scalar, ValueRange arguments) {
  Operation *op = scalar.getDefiningOp();
  if (!op)
    return arguments[cast<BlockArgument>(scalar).getArgNumber()];
  Value first = replay(builder, op->getOperand(0), arguments);
  return builder.addScaled(first, isa<arith::SubFOp>(op) ? -1 : 1,
                           replay(builder, op->getOperand(1), arguments));
}

Values runBody(Evaluator &evaluator, linalg::GenericOp op,
               ValueRange arguments) {
  return evaluator.evaluateBody(op,
                                llvm::to_vector(llvm::seq(op.getNumResults())),
                                [&](unsigned i) { return arguments[i]; });
}

} // namespace

Warp::Warp(Evaluator &evaluator, Contraction &layer, const GpuTile &tile,
           const SharedOperand &data, const SharedOperand &weights)
    : evaluator(evaluator), builder(evaluator.builder), layer(layer),
      tile(tile), data(data), weights(weights), rows(tile.warpRows / 8),
      fragments(tile.warpColumns / mmaColumns),
      accumulators(layer.products.getNumResults()) {
  Indices at = builder.split(
      builder.thread,
      {tile.rows / tile.warpRows, tile.columns / tile.warpColumns, warpSize});
  firstRow = at[0] * tile.warpRows;
  firstColumn = at[1] * tile.warpColumns;
  lane = at[2];
  quad = builder.divide(lane, 4);
  member = builder.remainder(lane, 4);
}

Values Warp::zeros() {
  builder.lanes = 2;
  return Values(rows * fragments * accumulators,
                builder.constant(Element::of(layer.data[0]).scalar, 0));
}

Values Warp::addPlanes(ValueRange components) {
  auto op = layer.data[0].getDefiningOp<linalg::GenericOp>();
  return op == layer.dataWindow ? Values(components)
                                : runBody(evaluator, op, components);
}

Values Warp::addScalars(const Index &stage, const Index &k, ValueRange sums) {
  builder.lanes = 2;
  auto load = [&](const SharedOperand &operand, const Index &outer) {
    Values planes;
    for (int64_t plane = 0; plane < operand.planes(); ++plane)
      planes.push_back(builder.load(builder.scratch(),
                                    operand.address(stage, plane, outer, k)));
    return planes;
  };
  SmallVector<Values> columns;
  for (int64_t j = 0; j < fragments; ++j)
    columns.push_back(
        load(weights, (firstColumn + member * 2 + j * mmaColumns).spread()));
  Values next;
  for (int64_t i = 0; i < rows; ++i) {
    Values row = addPlanes(load(data, firstRow + quad + 8 * i));
    for (const Values &column : columns) {
      Values arguments = row;
      arguments.append(column);
      llvm::append_range(arguments, sums.slice(next.size(), accumulators));
      next.append(runBody(evaluator, layer.products, arguments));
    }
  }
  return next;
}

Values Warp::loadFragment(const SharedOperand &operand, const Index &stage,
                          const Index &outer, int64_t count, const Index &k) {
  // A fragment is matrices of 8 rows by 4 depths, with one register for each.
  int64_t halves = count / 8;
  builder.lanes = 2 * halves;
  Values planes;
  for (int64_t plane = 0; plane < operand.planes(); ++plane) {
    if (!operand.alongDepth) {
      planes.push_back(builder.perLane([&](int64_t i) {
        return builder.load(builder.scratch(),
                            operand.address(stage, plane,
                                            outer + quad + i % halves * 8,
                                            k + member + i / halves * 4));
      }));
      continue;
    }
    // For `ldmatrix`, each eight lanes give the rows of one matrix.
    Indices at = builder.split(lane, {2, count});
    Value matrices = nvgpu::LdMatrixOp::create(
        builder, VectorType::get({2 * halves, 1}, builder.getF32Type()),
        builder.scratch(),
        builder.materialize(
            operand.address(stage, plane, outer + at[1], k + at[0] * 4)),
        false, 2 * halves);
    planes.push_back(builder.perLane([&](int64_t i) -> Value {
      return vector::ExtractOp::create(builder, matrices,
                                       ArrayRef<int64_t>{i, 0});
    }));
  }
  return planes;
}

Values Warp::addFragments(const Index &stage, const Index &k, ValueRange sums) {
  SmallVector<Values> left, right;
  for (int64_t i = 0; i < rows / 2; ++i)
    left.push_back(addPlanes(
        loadFragment(data, stage, firstRow + i * mmaRows, mmaRows, k)));
  for (int64_t j = 0; j < fragments; ++j) {
    right.emplace_back(left[0].size());
    right.back().append(loadFragment(
        weights, stage, firstColumn + j * mmaColumns, mmaColumns, k));
  }

  Values next = sums;
  for (int64_t accumulator = 0; accumulator < accumulators; ++accumulator)
    for (Operation *addition : layer.additionsTo(accumulator)) {
      Operation *product = addition->getOperand(1).getDefiningOp();
      SmallVector<Factor> factors;
      for (const Values &planes : left)
        factors.push_back(
            prepare(builder, replay(builder, product->getOperand(0), planes),
                    tile.multiplier));
      for (auto [j, planes] : llvm::enumerate(right)) {
        Value weight = replay(builder, product->getOperand(1), planes);
        if (isa<arith::SubFOp>(addition))
          weight = arith::NegFOp::create(builder, weight);
        Factor column = prepare(builder, weight, tile.multiplier);
        for (int64_t i = 0; i < rows; i += 2)
          addProduct(builder, factors[i / 2], column,
                     next[position(i, int64_t(j), accumulator)],
                     next[position(i + 1, int64_t(j), accumulator)]);
      }
    }
  return next;
}

Values Warp::multiply(const Index &stage, ValueRange sums) {
  bool scalar = tile.multiplier == Multiplier::Fma;
  Values results =
      builder.loop(0, tile.depth / (scalar ? unrolledSteps : mmaDepth), 1, sums,
                   [&](const Index &step, ValueRange given) {
                     if (!scalar)
                       return addFragments(stage, step * mmaDepth, given);
                     Values next = given;
                     for (int64_t i = 0; i < unrolledSteps; ++i)
                       next = addScalars(stage, step * unrolledSteps + i, next);
                     return next;
                   });
  // With so many sums, ptxas would unroll the loop until it spills.
  if (auto loop = results[0].getDefiningOp<scf::ForOp>();
      loop && 2 * int64_t(sums.size()) *
                      Element::of(sums[0]).scalar.getIntOrFloatBitWidth() / 32 >
                  maxUnrolledSums) {
    MLIRContext *context = builder.getContext();
    auto never = LLVM::LoopUnrollAttr::get(context, builder.getBoolAttr(true),
                                           {}, {}, {}, {}, {}, {});
    loop->setAttr("loop_annotation", LLVM::LoopAnnotationAttr::get(
                                         context, {}, {}, {}, never, {}, {}, {},
                                         {}, {}, {}, {}, {}, {}, {}, {}));
  }
  return results;
}

void Warp::forEachPair(
    ValueRange sums,
    function_ref<void(const Index &, const Index &, ValueRange)> body) {
  builder.lanes = 2;
  for (int64_t i = 0; i < rows; ++i)
    for (int64_t j = 0; j < fragments; ++j) {
      Values planes = sums.slice(position(i, j, 0), accumulators);
      body(firstRow + quad + 8 * i, firstColumn + member * 2 + j * mmaColumns,
           layer.combine ? runBody(evaluator, layer.combine, planes) : planes);
    }
}

} // namespace hc
