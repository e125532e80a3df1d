// The kernel builder's loads, stores and vector operations.

#include "hc/abi.h"
#include "lib/Codegen/KernelBuilder.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/SaveAndRestore.h"

#include <numeric>

namespace hc {

/// A boolean takes a byte in memory.
static Type storedType(Type scalar) {
  return scalar.isInteger(1) ? IntegerType::get(scalar.getContext(), 8)
                             : scalar;
}

Value KernelBuilder::memory(Buffer *buffer, int64_t skip) {
  Value &memory = memories[{buffer, skip}];
  if (memory)
    return memory;
  auto type = MemRefType::get(buffer->elements, storedType(buffer->scalar));
  if (buffer->space == Space::Scratch) {
    reserveScratch(getI8Type(),
                   std::max<int64_t>(
                       buffer->position + buffer->bytes() - scratchBytes, 0));
    Value offset = materialize(buffer->position);
    InsertionGuard guard(*this);
    moveTo(0);
    return memory = memref::ViewOp::create(*this, type, scratchMemory, offset,
                                           ValueRange());
  }
  buffers.push_back(buffer);
  skips.push_back(skip * (buffer->bytes() / buffer->elements));
  return memory = addArgument(type);
}

Value KernelBuilder::memory(DenseElementsAttr constant) {
  Value &memory = memories[{constant.getAsOpaquePointer(), 0}];
  if (memory)
    return memory;
  auto type =
      MemRefType::get(constant.size(), storedType(constant.getElementType()));
  if (constant.getElementType().isInteger(1))
    constant = constant.mapValues(getI8Type(),
                                  [](const APInt &bit) { return bit.zext(8); });
  constant = constant.reshape(
      RankedTensorType::get(type.getShape(), type.getElementType()));
  InsertionGuard guard(*this);
  setInsertionPoint(function);
  std::string name = "constant" + std::to_string(memories.size());
  memref::GlobalOp::create(*this, name, getStringAttr("private"), type,
                           constant, true, getI64IntegerAttr(gpuVectorBytes));
  setInsertionPointToStart(&function.front());
  return memory = memref::GetGlobalOp::create(*this, type, name);
}

int64_t KernelBuilder::reserveScratch(Type scalar, int64_t elements) {
  int64_t size = scalar.getIntOrFloatBitWidth() / 8,
          offset = scratchBytes / size;
  scratchBytes += int64_t(llvm::alignTo(elements * size, HC_ALIGNMENT));
  scratchMemory.setType(MemRefType::get(
      scratchBytes / size, scalar, AffineMap(),
      threads ? getI64IntegerAttr(sharedAddressSpace) : Attribute()));
  return offset;
}

llvm::MaybeAlign KernelBuilder::alignmentOf(Value memory,
                                            const Index &address) const {
  int64_t size = getElementTypeOrSelf(memory).getIntOrFloatBitWidth() / 8;
  int64_t elements =
      address.commonFactor(std::gcd(address.constant, gpuVectorBytes / size));
  return llvm::MaybeAlign(threads && elements > 1 ? elements * size : 0);
}

Value KernelBuilder::load(Value memory, const Index &address) {
  Type scalar = getElementTypeOrSelf(memory);
  accesses += trips;
  auto run = [&](int64_t skip) -> Value {
    return vector::LoadOp::create(
        *this, cast<VectorType>(vectorOf(scalar)), memory,
        materialize(address.atLane(0) + skip), false,
        alignmentOf(memory, address.atLane(0) + skip));
  };
  if (lanes == 1 || address.lane == 0)
    return splat(
        memref::LoadOp::create(*this, memory, materialize(address.atLane(0))));
  if (address.lane == 1)
    return run(0);
  if (address.lane == 2 || address.lane == 4) {
    // One component of interleaved numbers, or of every other one. Where whole
    // numbers are sure to be there, the components share their loads. Otherwise
    // the last one steps back, so as not to read past the last lane.
    int64_t step = address.lane, lead = 0, length = (lanes - 1) * step + 1;
    if (address.commonFactor(step) == step &&
        cast<MemRefType>(memory.getType()).getNumElements() % step == 0 &&
        memory != scratchMemory) {
      lead = llvm::mod(address.constant, step);
      length = lanes * step;
    }
    Value picked = run(-lead);
    for (int64_t start = lanes; start < length; start += lanes) {
      int64_t from = std::min(start, length - lanes);
      picked = shuffle(picked, run(from - lead), lanes, [&](int64_t i) {
        int64_t place = i * step + lead;
        if (place < start)
          return start == lanes ? place : i;
        return place < start + lanes ? lanes + place - from : -1;
      });
    }
    return picked;
  }
  return perLane([&](int64_t i) { return load(memory, address.atLane(i)); });
}

void KernelBuilder::store(Value value, Value memory, const Index &address) {
  Type scalar = getElementTypeOrSelf(memory);
  accesses += trips;
  written.insert(memory);
  auto type = dyn_cast<VectorType>(value.getType());
  if (getElementTypeOrSelf(value) != scalar)
    value = arith::ExtUIOp::create(*this, type ? type.clone(scalar) : scalar,
                                   value);
  if (!type) {
    memref::StoreOp::create(*this, value, memory,
                            materialize(address.atLane(0)));
  } else if (address.lane == 1) {
    vector::StoreOp::create(*this, value, memory,
                            materialize(address.atLane(0)), false,
                            alignmentOf(memory, address));
  } else {
    for (int64_t i = 0; i < type.getNumElements(); ++i)
      store(extract(value, i), memory, address.atLane(i));
  }
}

void KernelBuilder::stream(Value value, Value memory, const Index &address) {
  constexpr int64_t alignment = 16;
  hasStreamed = true;
  int64_t size = getElementTypeOrSelf(memory).getIntOrFloatBitWidth() / 8;
  Value byte = arith::AddIOp::create(
      *this, memref::ExtractAlignedPointerAsIndexOp::create(*this, memory),
      materialize(address.atLane(0) * size));
  Value isAligned = arith::CmpIOp::create(
      *this, arith::CmpIPredicate::eq,
      arith::AndIOp::create(*this, byte, materialize(alignment - 1)),
      materialize(0));
  branch(
      isAligned,
      [&] {
        vector::StoreOp::create(*this, value, memory,
                                materialize(address.atLane(0)), true,
                                llvm::MaybeAlign(alignment));
        return Values();
      },
      [&] {
        store(value, memory, address);
        return Values();
      });
}

void KernelBuilder::prefetch(Value memory, const Index &address, bool toWrite) {
  memref::PrefetchOp::create(*this, memory, materialize(address), false,
                             toWrite ? 2 : 3, true);
}

Type KernelBuilder::vectorOf(Type scalar) const {
  return lanes == 1 ? scalar : VectorType::get(lanes, scalar);
}

Value KernelBuilder::splat(Value scalar) {
  if (lanes == 1)
    return scalar;
  return vector::BroadcastOp::create(*this, vectorOf(scalar.getType()), scalar);
}

Value KernelBuilder::constant(Type scalar, double number) {
  return splat(arith::ConstantOp::create(*this, getFloatAttr(scalar, number)));
}

Value KernelBuilder::positions(const Index &index) {
  Value first = splat(materialize(index.atLane(0)));
  if (lanes == 1 || !index.lane)
    return first;
  auto steps = llvm::map_to_vector(llvm::seq(lanes),
                                   [&](int64_t i) { return i * index.lane; });
  return arith::AddIOp::create(
      *this, first,
      arith::ConstantOp::create(
          *this,
          DenseIntElementsAttr::get(cast<VectorType>(first.getType()), steps)));
}

Value KernelBuilder::extract(Value vector, int64_t lane) {
  return vector::ExtractOp::create(*this, vector, lane);
}

Value KernelBuilder::shuffle(Value a, Value b, int64_t count,
                             function_ref<int64_t(int64_t)> pick) {
  return vector::ShuffleOp::create(*this, a, b,
                                   llvm::map_to_vector(llvm::seq(count), pick));
}

/// A shift by each bit of the distance in turn, since not every target has a
/// shuffle by a variable.
Value KernelBuilder::funnel(Value a, Value b, const Index &skip) {
  auto shift = [&](Value low, Value high, int64_t by) {
    return shuffle(low, high, 2 * lanes,
                   [&](int64_t i) { return i + by < 2 * lanes ? i + by : -1; });
  };
  Value wide = shift(a, b, skip.least());
  Index rest = skip - skip.least();
  for (int64_t bit = 1; bit <= rest.most(); bit *= 2) {
    Value isClear = isWithin(remainder(rest, 2 * bit), 0, bit);
    if (isClear)
      wide =
          arith::SelectOp::create(*this, isClear, wide, shift(wide, wide, bit));
  }
  return shuffle(wide, wide, lanes, [](int64_t i) { return i; });
}

/// For each bit, exchanges that bit of the row's number with that of the
/// lane's.
void KernelBuilder::transpose(MutableArrayRef<Value> rows) {
  auto size = int64_t(rows.size());
  for (int64_t bit = size / 2; bit; bit /= 2)
    for (int64_t row = 0; row < size; ++row) {
      if (row & bit)
        continue;
      Value a = rows[row], b = rows[row + bit];
      for (int64_t high : {int64_t(0), bit})
        rows[row + high] = shuffle(a, b, size, [&](int64_t lane) {
          return (lane & bit ? size : 0) + (lane & ~bit) + high;
        });
    }
}

Values KernelBuilder::resize(ValueRange vectors, int64_t count) {
  int64_t before = std::exchange(lanes, count);
  Values resized = vectors;
  if (before != count)
    for (Value &vector : resized)
      vector = shuffle(vector, vector, count,
                       [&](int64_t lane) { return lane % before; });
  return resized;
}

Value KernelBuilder::perLane(function_ref<Value(int64_t)> element) {
  Values scalars;
  {
    llvm::SaveAndRestore<int64_t> wide(lanes, 1);
    for (int64_t i = 0; i < wide.get(); ++i)
      scalars.push_back(element(i));
  }
  if (lanes == 1)
    return scalars[0];
  return vector::FromElementsOp::create(*this, vectorOf(scalars[0].getType()),
                                        scalars);
}

Value KernelBuilder::addScaled(Value base, double factor, Value scaled) {
  auto fused = arith::FastMathFlags::contract;
  if (base && factor == -1)
    return arith::SubFOp::create(*this, base, scaled);
  if (factor != 1)
    scaled = arith::MulFOp::create(
        *this, scaled, constant(getElementTypeOrSelf(scaled), factor), fused);
  return base ? arith::AddFOp::create(*this, base, scaled, fused) : scaled;
}

} // namespace hc
