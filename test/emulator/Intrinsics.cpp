#include "Intrinsics.h"

#include "Block.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <map>

namespace hc::emulator {
namespace {

using Warp = std::span<const Request, warpSize>;

template <typename T> const T &operandsOf(const Request &request) {
  return *static_cast<const T *>(request.operands);
}
template <typename T> T &resultOf(const Request &request) {
  return *static_cast<T *>(request.result);
}

void checkAligned(const void *address, size_t size) {
  checkAlignment(reinterpret_cast<uintptr_t>(address) % size);
}

void checkShared(const std::byte *address, size_t size) {
  checkAligned(address, size);
  if (address < sharedMemory() ||
      address + size > sharedMemory() + currentBlock().sharedBytes)
    trap("an address is outside the block's shared memory");
}

void threadIndex(const Request &request) {
  resultOf<unsigned>(request) = currentThread().index;
}
void laneIndex(const Request &request) {
  resultOf<unsigned>(request) = currentThread().index % warpSize;
}
void blockIndex(const Request &request) {
  resultOf<unsigned>(request) = currentBlock().index;
}

/// A copy may land at any time up to its wait, so until then its target holds
/// neither the old data nor the new.
template <size_t Size, bool HasSourceSize>
void startCopy(const Request &request) {
  struct Operands {
    std::byte *target;
    const std::byte *source;
    uint32_t sourceSize;
  };
  const auto &operands = operandsOf<Operands>(request);
  // Volatile keeps the call of memcpy, which AddressSanitizer intercepts.
  volatile size_t read = HasSourceSize ? operands.sourceSize : Size;
  if (read > Size)
    trap("cp.async reads more than it writes");
  checkShared(operands.target, Size);
  checkAligned(operands.source, Size);
  ThreadState &thread = currentThread();
  thread.copies.push_back({operands.target, Size, thread.committedGroups, {}});
  std::memcpy(thread.copies.back().data.data(), operands.source, read);
  std::memset(operands.target, 0xFF, Size);
}

void commitCopies(const Request &) { ++currentThread().committedGroups; }

void waitForCopies(const Request &request) {
  ThreadState &thread = currentThread();
  int firstPending = thread.committedGroups - operandsOf<int>(request);
  auto copy = thread.copies.begin();
  for (; copy != thread.copies.end() && copy->group < firstPending; ++copy)
    std::memcpy(copy->target, copy->data.data(), copy->size);
  thread.copies.erase(thread.copies.begin(), copy);
}

/// Lane 8m + r points to row r of matrix m, and lane 4r + c gets that row's
/// word c as its result m.
template <unsigned Matrices> void loadMatrices(Warp warp) {
  for (unsigned source = 0; source < 8 * Matrices; ++source) {
    const auto *row = operandsOf<const std::byte *>(warp[source]);
    checkShared(row, 16);
    for (unsigned word = 0; word < 4; ++word)
      std::memcpy(
          &resultOf<uint32_t[]>(warp[source % 8 * 4 + word])[source / 8],
          row + 4 * word, 4);
  }
}

constexpr uint32_t tf32Bits = ~uint32_t{0} << 13;

/// To the nearest, with ties away from zero.
void roundToTf32(const Request &request) {
  float value = operandsOf<float>(request);
  resultOf<uint32_t>(request) =
      std::isnan(value) ? 0x7FFFFFFF & tf32Bits
                        : (std::bit_cast<uint32_t>(value) + 0x1000) & tf32Bits;
}

float roundTowardZero(double value) {
  constexpr uint64_t floatBits = ~uint64_t{0} << 29;
  return static_cast<float>(
      std::bit_cast<double>(std::bit_cast<uint64_t>(value) & floatBits));
}

/// D = A B + C, with A of 16x8 and B of 8x8. Lane 4g + t holds
///
///   A[g][t], A[g + 8][t], A[g][t + 4], A[g + 8][t + 4]
///   B[t][g], B[t + 4][g]
///   C[g][2t], C[g][2t + 1], C[g + 8][2t], C[g + 8][2t + 1], and D likewise.
void multiplyTf32(Warp warp) {
  struct Operands {
    uint32_t a[4], b[2];
    float c[4];
  };
  auto truncate = [](uint32_t bits) {
    return std::bit_cast<float>(bits & tf32Bits);
  };
  double a[16][8], b[8][8], sums[16][8];
  for (unsigned lane = 0; lane < warpSize; ++lane) {
    const auto &own = operandsOf<Operands>(warp[lane]);
    unsigned g = lane / 4, t = lane % 4;
    for (unsigned i = 0; i < 4; ++i) {
      a[g + i % 2 * 8][t + i / 2 * 4] = truncate(own.a[i]);
      sums[g + i / 2 * 8][2 * t + i % 2] = own.c[i];
    }
    for (unsigned i = 0; i < 2; ++i)
      b[t + 4 * i][g] = truncate(own.b[i]);
  }
  for (unsigned row = 0; row < 16; ++row)
    for (unsigned k = 0; k < 8; ++k)
      for (unsigned column = 0; column < 8; ++column)
        sums[row][column] += a[row][k] * b[k][column];
  for (unsigned lane = 0; lane < warpSize; ++lane)
    for (unsigned i = 0; i < 4; ++i)
      resultOf<float[]>(warp[lane])[i] =
          roundTowardZero(sums[lane / 4 + i / 2 * 8][lane % 4 * 2 + i % 2]);
}

template <void (*Function)(const Request &), bool Meets = false>
constexpr Intrinsic ofThread{[](const void *operands, void *result, int site) {
                               Function({operands, result, site});
                             },
                             Meets};

template <WarpOperation Operation> void inWarp(const Request &request) {
  meetWarp(request, Operation);
}
template <WarpOperation Operation>
constexpr Intrinsic ofWarp = ofThread<inWarp<Operation>, true>;

} // namespace

void checkAlignment(uint64_t strayBits) {
  if (strayBits != 0)
    trap("misaligned address");
}

Intrinsic findIntrinsic(std::string_view name) {
  static const std::map<std::string_view, Intrinsic> known{
      {"read.ptx.sreg.tid.x", ofThread<threadIndex>},
      {"read.ptx.sreg.laneid", ofThread<laneIndex>},
      {"read.ptx.sreg.ctaid.x", ofThread<blockIndex>},
      {"barrier.cta.sync.aligned.all", ofThread<meetBlock, true>},
      {"cp.async.ca.shared.global.4", ofThread<startCopy<4, false>>},
      {"cp.async.ca.shared.global.4.s", ofThread<startCopy<4, true>>},
      {"cp.async.ca.shared.global.8", ofThread<startCopy<8, false>>},
      {"cp.async.ca.shared.global.8.s", ofThread<startCopy<8, true>>},
      {"cp.async.ca.shared.global.16", ofThread<startCopy<16, false>>},
      {"cp.async.ca.shared.global.16.s", ofThread<startCopy<16, true>>},
      {"cp.async.cg.shared.global.16", ofThread<startCopy<16, false>>},
      {"cp.async.cg.shared.global.16.s", ofThread<startCopy<16, true>>},
      {"cp.async.commit.group", ofThread<commitCopies>},
      {"cp.async.wait.group", ofThread<waitForCopies>},
      {"ldmatrix.sync.aligned.m8n8.x2.b16", ofWarp<loadMatrices<2>>},
      {"ldmatrix.sync.aligned.m8n8.x4.b16", ofWarp<loadMatrices<4>>},
      {"mma.m16n8k8.row.col.tf32", ofWarp<multiplyTf32>},
      {"f2tf32.rna", ofThread<roundToTf32>}};
  auto found = known.find(name.substr(std::string_view("llvm.nvvm.").size()));
  if (found == known.end())
    fault("unknown intrinsic ", name);
  return found->second;
}

} // namespace hc::emulator
