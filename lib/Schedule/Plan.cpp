#include "lib/Schedule/Plan.h"
#include "lib/Algebra/Winograd.h"

#include <numeric>
#include <utility>

namespace hc {
namespace {

int64_t productOf(const std::vector<int64_t> &list) {
  return std::reduce(list.begin(), list.end(), int64_t(1), std::multiplies());
}

bool isCyclic(const Layer &layer, const AxisTiling &tiling) {
  const Axis &axis = tiling.axis;
  return layer.isComplex() && tiling.tiles() == 1 && tiling.isWhole() &&
         axis.stride == 1 && axis.dilation == 1 && axis.before > 0 &&
         axis.before + axis.size < tiling.span();
}

} // namespace

Scheme Layer::schemeOf(const AxisTiling &tiling) const {
  Scheme scheme = isCyclic(*this, tiling)
                      ? cyclic(int(tiling.tile), int(tiling.piece),
                               int(tiling.axis.before), int(tiling.axis.size))
                      : winograd(int(tiling.tile), int(tiling.piece),
                                 int(tiling.pieceStride()), isComplex());
  return filterOpen ? scheme.weightOpen() : scheme;
}

std::vector<int64_t> Layer::places(const Plan &plan) const {
  std::vector<int64_t> counts = {batch};
  for (const AxisTiling &tiling : plan.tilings)
    counts.push_back(tiling.tiles());
  return counts;
}

std::vector<int64_t> Layer::terms(const Plan &plan) const {
  std::vector<int64_t> counts(plan.tilings.size() + 1, inputs);
  std::ranges::transform(plan.tilings, counts.begin(), &AxisTiling::pieces);
  return counts;
}

int64_t Layer::rows(const Plan &plan) const {
  return productOf(filterOpen ? terms(plan) : places(plan));
}

std::vector<int64_t> Layer::splitCounts(const Plan &plan) const {
  std::vector<int64_t> counts = filterOpen ? places(plan) : terms(plan);
  for (int64_t rest = plan.split; int64_t &count : counts)
    rest /= count = std::gcd(count, rest);
  return counts;
}

int64_t Layer::fitSplit(Plan plan, int64_t split) const {
  plan.split = split;
  return productOf(splitCounts(plan));
}

std::vector<int64_t> Layer::depths(const Plan &plan) const {
  std::vector<int64_t> sizes = filterOpen ? places(plan) : terms(plan);
  std::ranges::transform(sizes, splitCounts(plan), sizes.begin(),
                         std::divides());
  size_t kept = filterOpen ? 0 : sizes.size() - 1;
  for (size_t i = 0; i < sizes.size(); ++i)
    if (sizes[i] == 1 && i != kept)
      sizes[i] = 0;
  return sizes;
}

bool Layer::readsInPlace(const Plan &plan) const {
  double reuse = 1;
  bool asItIs = plan.product != ProductKind::Karatsuba;
  for (const Axis &axis : axes) {
    reuse *= double(axis.taps * axis.outputs()) / double(axis.padded());
    asItIs &= axis.padded() == axis.size;
  }
  bool gathers = filterOpen && rows(plan) > inputs;
  return plan.isDirect() && (asItIs || reuse > 1 || gathers);
}

std::string Layer::describe(const Plan &plan) const {
  bool bothPairs = partsOf(dataAlgebra) == 2 && partsOf(weightAlgebra) == 2;
  std::string text(!bothPairs ? "real"
                   : diagonal ? "diagonal"
                              : productNames[size_t(plan.product)]);
  if (filterOpen)
    text = "filter/" + std::to_string(plan.split) + " " + text;
  if (plan.isDirect())
    return text + ", direct";
  for (const char *separator = ", "; const AxisTiling &tiling : plan.tilings) {
    text += std::exchange(separator, " x ");
    if (tiling.isDirect()) {
      text += "direct";
      continue;
    }
    if (tiling.pieces() > 1)
      text += std::to_string(tiling.pieces());
    text += (isCyclic(*this, tiling) ? "C(" : "F(") +
            std::to_string(tiling.tile) + "," + std::to_string(tiling.piece) +
            ")";
  }
  return text;
}

} // namespace hc
