#include "lib/Schedule/Search.h"
#include "lib/Algebra/Winograd.h"
#include "lib/Schedule/Pixels.h"

#include <map>

namespace hc {
namespace {

/// A float32 layer may differ from the exact result by 2e-5, in relative L2
/// norm. Plans whose estimate is past half of that are not considered.
constexpr double maxError = 1e-5;
/// The error of a float32 sum of n products is about this times sqrt(n).
constexpr double sumError = 3e-8;
/// A plan must save this much for each further byte of packed weights, which
/// costs memory and time to load.
constexpr double cyclesPerByte = 0.005;

/// One way to treat one axis.
struct Option {
  AxisTiling tiling;
  TransformShape shape;
  double errorGrowth = 1;
};

std::vector<int64_t> piecesToTry(const Axis &axis, int64_t mostPoints) {
  int64_t phaseTaps = ceilDiv(axis.taps, axis.stride);
  std::vector<int64_t> pieces = {axis.taps};
  for (int64_t piece = std::min(phaseTaps, mostPoints / 2 + 1); piece > 1;
       --piece)
    if (piece != axis.taps &&
        piece == ceilDiv(phaseTaps, ceilDiv(phaseTaps, piece)))
      pieces.push_back(piece);
  return pieces;
}

std::vector<Option> optionsFor(const Layer &layer, size_t i,
                               const Constraints &constraints) {
  const Axis &axis = layer.axes[i];
  std::vector<Option> options;
  auto add = [&](AxisTiling tiling) {
    Option &option = options.emplace_back(Option{tiling});
    if (tiling.isDirect())
      return;
    Scheme scheme = layer.schemeOf(tiling);
    option.shape = TransformShape::of(scheme);
    option.errorGrowth = errorGrowth(scheme);
  };
  std::vector<int64_t> pieces;
  if (!constraints.pieces.empty())
    pieces = {constraints.pieces[i]};
  if (!constraints.tiles.empty()) {
    add({axis, constraints.tiles[i], pieces.empty() ? axis.taps : pieces[0]});
    return options;
  }

  add({axis, 1, 1});
  int64_t mostPoints = maxPoints(layer.isComplex());
  int64_t mostOutputs =
      std::min(ceilDiv(axis.outputs(), axis.dilation), mostPoints);
  if (pieces.empty())
    pieces = layer.filterOpen ? std::vector{axis.taps}
                              : piecesToTry(axis, mostPoints);
  for (int64_t piece : pieces)
    for (int64_t tile = 2; tile <= mostOutputs; ++tile) {
      AxisTiling tiling(axis, tile, piece);
      if (tiling.pointsPerPhase() > tile &&
          tiling.pointsPerPhase() <= mostPoints &&
          tiling.span() <= 2 * mostPoints)
        add(tiling);
    }
  return options;
}

class Search {
public:
  Search(const Layer &layer, const Constraints &constraints,
         const Machine &machine, bool warm)
      : layer(layer), machine(machine), warm(warm),
        forced(!constraints.tiles.empty()), toCaller(constraints.toCaller),
        fromLayer(constraints.fromLayer), pool(constraints.pool),
        split(constraints.split) {
    for (size_t i = 0; i < layer.axes.size(); ++i)
      options.push_back(optionsFor(layer, i, constraints));
  }

  /// Starts from the same option on every axis, then improves one axis at a
  /// time from the best few of those.
  void run(ProductKind product) {
    size_t most = 1;
    for (const std::vector<Option> &list : options)
      most = std::max(most, list.size());
    std::multimap<double, Choice> starts;
    for (size_t k = 0; k < most; ++k) {
      Choice choice;
      for (const std::vector<Option> &list : options)
        choice.push_back(std::min(k, list.size() - 1));
      starts.emplace(cost(product, choice), choice);
    }
    for (int count = 0; auto [best, choice] : starts) {
      for (size_t step = 0; step < 2 * options.size(); ++step) {
        size_t axis = step % options.size();
        Choice next = choice;
        for (next[axis] = 0; next[axis] < options[axis].size(); ++next[axis])
          if (cost(product, next) < cost(product, choice))
            choice = next;
      }
      if (++count == 3)
        break;
    }
  }

  void runAlongPixels(ProductKind product) {
    Plan plan{.product = product, .alongPixels = true};
    double inputs = 1, outputs = 1;
    bool pads = false;
    for (const Axis &axis : layer.axes) {
      plan.tilings.emplace_back(axis, 1, 1);
      inputs *= double(axis.size);
      outputs *= double(axis.outputs());
      pads |= axis.padded() > axis.size;
    }
    Scheme scheme = layer.product(product);
    int64_t planes = scheme.output.rows();
    double cycles = pixelCycles(layer, scheme, machine);
    // The other plans are not charged for transposing their data.
    double transposing = passCycles(inputs, layer.inputs, planes);
    if (layer.groups * layer.inputs > 1)
      cycles += fromLayer ? transposing : -transposing;
    if (!fromLayer && pads && copiesPadding(layer))
      cycles += transposing / 2;
    // So many outputs are likely to go to a layer that wants them innermost.
    double storing = passCycles(outputs, layer.outputs, planes);
    if (toCaller)
      cycles -= storing / 2;
    else if (2 * layer.outputs * layer.elementBytes > machine.vectorBytes)
      cycles += storing;
    candidates.push_back({plan, cycles, 0});
  }

  std::vector<Candidate> candidates;

private:
  using Choice = std::vector<size_t>;

  double cost(ProductKind product, const Choice &choice) {
    auto [entry, isNew] = costs.try_emplace({product, choice}, INFINITY);
    if (!isNew)
      return entry->second;

    Plan plan{product, {}};
    Scheme scheme = layer.product(product);
    ContractionShape shape{.columns = layer.outputs,
                           .products = int64_t(scheme.products.size()),
                           .accumulators = scheme.accumulators(),
                           .dataPlanes = scheme.data.rows(),
                           .weightPlanes = scheme.weight.columns(),
                           .resultPlanes = scheme.output.rows(),
                           .elementBytes = layer.elementBytes,
                           .live = layer.live};
    double error = sumError * (product == ProductKind::Karatsuba ? 1.5 : 1);
    for (size_t i = 0; i < choice.size(); ++i) {
      const Option &option = options[i][choice[i]];
      plan.tilings.push_back(option.tiling);
      if (!option.tiling.isDirect())
        shape.transforms.push_back(option.shape);
      error *= option.errorGrowth;
    }
    shape.rows = layer.rows(plan);
    shape.inPlace = layer.readsInPlace(plan);
    shape.alongRows = layer.filterOpen && shape.rows == layer.inputs;
    // Rows of several pieces would have to be gathered element by element.
    if (layer.filterOpen && !shape.alongRows && !shape.inPlace && !forced)
      return INFINITY;
    for (int64_t parts : splitsToTry(plan)) {
      plan.split = parts;
      shape.groups = layer.groups * parts;
      shape.depths = layer.depths(plan);
      std::erase(shape.depths, 0);
      entry->second = std::min(entry->second, consider(plan, shape, error));
    }
    return entry->second;
  }

  double consider(const Plan &plan, const ContractionShape &shape,
                  double error) {
    Blocking blocking = chooseBlocking(shape, machine, warm);
    // The transforms' own rounding counts like some further terms.
    error *= std::sqrt(double(shape.depth()) / double(blocking.chunks) +
                       double(blocking.chunks) + 24);
    if (error > maxError && !forced && !plan.isDirect())
      return INFINITY;
    int64_t kept = layer.live ? 0 : blocking.weightBytes;
    double cycles = blocking.cycles + copyCycles(shape) +
                    laterCycles(plan, shape) + joinCycles(plan, shape) +
                    cyclesPerByte * double(kept);
    candidates.push_back({plan, cycles, kept});
    return cycles;
  }

  /// No split, and the least that gives each thread an equal share.
  std::vector<int64_t> splitsToTry(const Plan &plan) const {
    if (split || !layer.filterOpen)
      return {layer.fitSplit(plan, split.value_or(1))};
    for (int64_t parts = machine.threads; parts > 1; --parts)
      if (layer.fitSplit(plan, parts) == parts)
        return {1, parts};
    return {1};
  }

  /// Adding the parts of a split.
  double joinCycles(const Plan &plan, const ContractionShape &shape) const {
    auto taps = double(layer.inputs);
    for (const Axis &axis : layer.axes)
      taps *= double(axis.taps);
    return plan.split == 1
               ? 0
               : 2 * passCycles(taps * double(plan.split) / double(layer.batch),
                                layer.outputs, shape.resultPlanes);
  }

  /// Writing a tensor in one launch and reading it in the next.
  double passCycles(double pixels, int64_t channels, int64_t planes) const {
    int64_t vectors = ceilDiv(layer.groups * channels * layer.elementBytes,
                              machine.vectorBytes);
    return 4 * pixels * double(layer.batch * vectors * planes) /
           double(machine.threads);
  }

  /// Making the padded copy from which the products read in place.
  double copyCycles(const ContractionShape &shape) const {
    double pixels = 1;
    bool copies = shape.dataPlanes > 2;
    for (const Axis &axis : layer.axes) {
      pixels *= double(axis.padded());
      copies |= axis.padded() > axis.size;
    }
    return shape.inPlace && copies
               ? passCycles(pixels, layer.inputs, shape.dataPlanes)
               : 0;
  }

  /// A pass over the results that another plan would save.
  double laterCycles(const Plan &plan, const ContractionShape &shape) const {
    double pixels = 1;
    bool fused = !toCaller || plan.isDirect();
    for (const AxisTiling &tiling : plan.tilings)
      pixels *= double(tiling.axis.outputs());
    for (size_t i = 0; i < pool.size(); ++i) {
      const AxisTiling &tiling = plan.tilings[i];
      fused &= !tiling.isDirect() && tiling.tile % pool[i] == 0 &&
               tiling.axis.dilation == 1;
    }
    return fused ? 0 : passCycles(pixels, layer.outputs, shape.resultPlanes);
  }

  const Layer &layer;
  const Machine &machine;
  bool warm, forced, toCaller, fromLayer;
  const std::vector<int64_t> &pool;
  std::optional<int64_t> split;
  std::vector<std::vector<Option>> options;
  std::map<std::pair<ProductKind, Choice>, double> costs;
};

} // namespace

std::vector<Candidate> searchPlans(const Layer &layer,
                                   const Constraints &constraints,
                                   const Machine &machine, bool warm) {
  Search search(layer, constraints, machine, warm);
  ProductKind product = constraints.product.value_or(ProductKind::Grouped);
  if (constraints.alongPixels.value_or(suitsPixels(layer) &&
                                       product != ProductKind::Karatsuba))
    search.runAlongPixels(product);
  if (constraints.alongPixels != true) {
    search.run(product);
    if (!constraints.product && layer.isComplex())
      search.run(ProductKind::Karatsuba);
  }
  std::ranges::stable_sort(search.candidates, {}, &Candidate::cycles);
  // It packs nothing, but is no way to save memory: it changes the layouts.
  if (!search.candidates[0].plan.alongPixels)
    std::erase_if(search.candidates,
                  [](auto &c) { return c.plan.alongPixels; });
  std::vector<Candidate> front;
  for (Candidate &candidate : search.candidates)
    if (front.empty() || candidate.weightBytes < front.back().weightBytes)
      front.push_back(std::move(candidate));
  return front;
}

} // namespace hc
