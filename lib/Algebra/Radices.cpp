#include "lib/Algebra/Radices.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace hc {
namespace {

/// The code of a butterfly grows with its radix, and its values overflow the
/// registers.
constexpr int64_t maxRadix = 32;
/// The widest vectors for which a plan is judged.
constexpr int64_t lanes = 16;

struct Passes {
  std::vector<int64_t> radices;
  double cost = INFINITY;
};

/// In additions for each element. A trip through the cache is worth several.
double passCost(int64_t radix) {
  double cost = 12 + 0.5 * double(std::max<int64_t>(radix - lanes, 0));
  for (int64_t prime = 2; radix > 1; ++prime)
    for (; radix % prime == 0; radix /= prime)
      cost += prime == 2 ? 3 : double(prime + 3);
  return cost;
}

/// How many times the ideal number of vectors it takes to cover `size`.
double waste(int64_t size, int64_t width) {
  return std::ceil(double(size) / double(width)) * lanes / double(size);
}

/// The first pass transposes squares. Each later one runs along the product of
/// the earlier radices, and they shrink so that no order is tried twice.
Passes search(int64_t rest, int64_t done, int64_t most) {
  if (rest == 1)
    return {{}, 0};
  Passes best;
  for (int64_t radix = std::min(most, rest); radix > 1; --radix) {
    if (rest % radix)
      continue;
    Passes next = search(rest / radix, done * radix, done > 1 ? radix : most);
    auto square = int64_t(
        std::bit_floor(uint64_t(std::min({lanes, radix, rest / radix}))));
    next.cost += passCost(radix) *
                 (done > 1 ? waste(done, lanes) : waste(rest / radix, square));
    next.radices.insert(next.radices.begin(), radix);
    if (next.cost < best.cost)
      best = next;
  }
  return best;
}

} // namespace

bool isSmooth(int64_t length) {
  for (int64_t factor = 2; factor <= maxRadix; ++factor)
    while (length % factor == 0)
      length /= factor;
  return length == 1;
}

int64_t smoothLength(int64_t least) {
  int64_t best = 0;
  double bestCost = INFINITY;
  for (int64_t length : {1, 3, 5, 9, 15, 25}) {
    while (length < least)
      length *= 2;
    double cost = double(length) * search(length, 1, maxRadix).cost;
    if (cost < bestCost) {
      best = length;
      bestCost = cost;
    }
  }
  return best;
}

std::vector<int64_t> chooseRadices(int64_t length) {
  return length == 1 ? std::vector<int64_t>{1}
                     : search(length, 1, maxRadix).radices;
}

} // namespace hc
