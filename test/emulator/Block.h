// Runs the threads of one block, in the order that is least kind to a race.
//
// Each thread runs alone until it must meet others, and each warp runs to the
// next barrier before another starts. Odd blocks take their threads backwards.
#ifndef HC_TEST_EMULATOR_BLOCK_H
#define HC_TEST_EMULATOR_BLOCK_H

#include "Fault.h"

#include <array>
#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

namespace hc::emulator {

inline constexpr unsigned warpSize = 32;
inline constexpr unsigned maxThreads = 1024;
/// What sm_86 allows, which is the least of any chip that hc supports.
inline constexpr size_t maxSharedBytes = 99 << 10;

struct Block {
  std::string_view kernel;
  void (*code)(void *const *arguments);
  void *const *arguments;
  bool meets; ///< Whether its threads ever wait for each other.
  unsigned index;
  unsigned threads;
  size_t sharedBytes;
};

/// A call of an intrinsic. Both pointers are to C structs.
struct Request {
  const void *operands;
  void *result;
  int site; ///< Tells apart the calls in a kernel.
};

/// A cp.async that has not yet landed.
struct Copy {
  std::byte *target;
  size_t size;
  int group;
  std::array<std::byte, 16> data;
};

struct ThreadState {
  unsigned index;
  int committedGroups;
  std::vector<Copy> copies;
};

using WarpOperation = void (*)(std::span<const Request, warpSize>);

/// The address of every block's shared memory.
std::byte *sharedMemory();

void run(const Block &block);

// For the intrinsics of the thread that is running.
const Block &currentBlock();
ThreadState &currentThread();
void meetBlock(const Request &request);
/// The operation is done once, when the whole warp has asked for it.
void meetWarp(const Request &request, WarpOperation operation);

template <typename... Parts> [[noreturn]] void trap(const Parts &...parts) {
  fault(parts..., " in ", currentBlock().kernel, ", block ",
        currentBlock().index, ", thread ", currentThread().index);
}

} // namespace hc::emulator

#endif
