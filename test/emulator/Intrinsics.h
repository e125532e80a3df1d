// The llvm.nvvm intrinsics, as functions of the host.
#ifndef HC_TEST_EMULATOR_INTRINSICS_H
#define HC_TEST_EMULATOR_INTRINSICS_H

#include <cstdint>
#include <string_view>

namespace hc::emulator {

struct Intrinsic {
  /// Takes the fields of a `Request`.
  void (*function)(const void *operands, void *result, int site);
  bool meets = false;
};

/// Takes a name without its overloaded types. Faults if it is unknown.
Intrinsic findIntrinsic(std::string_view name);

/// Traps unless the bits are 0. They are those that a function's loads and
/// stores had in their addresses, below the alignment that they stated.
void checkAlignment(uint64_t strayBits);

} // namespace hc::emulator

#endif
