// How the length of a Fourier transform is cut into passes.

#ifndef HC_ALGEBRA_RADICES_H
#define HC_ALGEBRA_RADICES_H

#include <cstdint>
#include <vector>

namespace hc {

/// Whether every prime factor of `length` is small enough to be a radix.
bool isSmooth(int64_t length);

/// The length from `least` up whose transform is cheapest.
int64_t smoothLength(int64_t least);

/// The radix of each pass, for a smooth length.
std::vector<int64_t> chooseRadices(int64_t length);

} // namespace hc

#endif
